#include "thread/request.h"

#include "base/needs.h"
#include "site/ruling.h"
#include "site/trial.h"
#include "thread/context_cache.h"

#include <cling_compiler.h>

/* The program's own calls wait for no more objects than this. */
#define WAITING_MAX 16

static bool site_may_wait(const struct heap *heap, struct site *first)
{
    if (site_is_in_libc(first))
        return true;
    if (LOAD(first->role) == ROLE_WRAPPER)
        return first->number < heap->sites_at_fork;
    return LOAD(first->waited) < WAITING_MAX && TALLY(first->waited, 1) < WAITING_MAX;
}

/* The node of malloc's own return address, if a young heap is to look no further; or NULL. That
 * node is no site, so its objects get one-time memory. */
static struct site *site_while_young(const struct heap *heap, const struct request *request,
                                     struct site *root)
{
    if (LIKELY(!heap || !heap->youth) || shape_is_large(request_shape(request)))
        return NULL;
    struct site *first = site_first(root, probe_see_through(request->frame->return_address));
    if (site_is_complete(first) || !site_may_wait(heap, first))
        return NULL;
    site_note_class(first, size_class(request->size));
    return site_is_complete(first) ? NULL : first;
}

/* Returns the path if it may be entered in a cache, or else NULL. */
static NOINLINE const struct path_word *walk_to_site(struct heap *heap, struct request *request,
                                                     struct site *root, struct cursor *cursor)
{
    if ((request->site = site_while_young(heap, request, root)))
        return NULL;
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
    return site_path(site, request->frame);
}

static struct cache_entry *find_in_context(struct heap *heap, struct request *request,
                                           unsigned size_class, struct cursor *cursor)
{
    uint64_t context = cling_context;
    request->one_time |= (context & CLING_CONTEXT_ONE_TIME) != 0;
    struct cache_entry *entry =
        heap ? context_cache_find(heap, context, size_class, request->frame) : NULL;
    if (entry) {
        request->site = site_numbered(entry->path->site);
        return entry;
    }
    const struct path_word *path =
        walk_to_site(heap, request, site_for_value(SITE_CONTEXT, context), cursor);
    return path ? context_cache_add(heap, context, size_class, path, request->frame) : NULL;
}

struct cache_entry *request_find_site(struct heap *heap, struct request *request,
                                      struct cursor *cursor)
{
    if (UNLIKELY(heap && heap->youth) && !shape_is_large(request_shape(request))) {
        request->avoids_pools =
            heap_avoids_pools(heap) && request_shape(request).size <= SMALL_BLOCK_SLOT_MAX;
        heap_age(heap, request->size);
    }
    if (request->site)
        return NULL;
    unsigned index = size_class(request_shape(request).size);
    if (needs.contexts && cling_context && !request->root)
        return find_in_context(heap, request, index, cursor);
    uint32_t root = request->root ? request->root->number : SITE_STACK;
    uint64_t tag = cache_tag(root, index, request->frame);
    struct cache_entry *entry = heap ? cache_find(heap, root, index, request->frame) : NULL;
    if (!entry) {
        const struct path_word *path = walk_to_site(heap, request, site_numbered(root), cursor);
        tag = cache_tag_for_any_depth(tag, root, request->frame);
        return path ? cache_add(heap, tag, root, path, request->frame) : NULL;
    }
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
