#include "thread/request.h"

#include "site/ruling.h"
#include "site/trial.h"

static NOINLINE struct cache_entry *walk_to_site(struct heap *heap, struct request *request,
                                                 struct site *root, uint64_t tag,
                                                 struct cursor *cursor)
{
    struct site *site;
    do {
        *cursor = cursor_above(request->frame);
        site = site_resolve(root, cursor);
    } while (site_note_class(site, size_class(request->size)));
    request->site = request->walked = site_with_pools(site);
    request->cursor = cursor;
    if (rules_count() && !site_is_complete(request->site))
        request->site = site_under_rules(site, *cursor);

    if (!heap || site == root || !site_is_complete(site) || cursor->is_doubtful ||
        cursor->has_skipped)
        return NULL;
    const struct path_word *path = site_path(site, request->frame);
    if (!path)
        return NULL;
    tag = cache_tag_for_any_depth(tag, root->number, request->frame);
    return cache_add(heap, tag, root->number, path, request->frame);
}

struct cache_entry *request_find_site(struct heap *heap, struct request *request,
                                      struct cursor *cursor)
{
    if (request->site)
        return NULL;
    uint32_t root = request->root ? request->root->number : SITE_STACK;
    unsigned index = size_class(request_shape(request).size);
    uint64_t tag = cache_tag(root, index, request->frame);
    struct cache_entry *entry = heap ? cache_find(heap, root, index, request->frame) : NULL;
    if (!entry)
        return walk_to_site(heap, request, site_numbered(root), tag, cursor);
    request->site = site_numbered(entry->path->site);

    /* The end of the countdown picks a request at random, and so most likely a frequent one. */
    if ((entry->tag & TAG_ANY_DEPTH) && LOAD(heap->countdown) <= 0)
        entry = cache_add(heap, tag, root, entry->path, request->frame);
    return entry;
}

void request_finish(const struct request *request, const void *object)
{
    struct site *site = request->walked;
    if (site && site->call && LOAD(site->role) == ROLE_OPEN &&
        request->cursor->address == site->call->address)
        trial_observe(site->call, request->cursor, object, request->size);
}
