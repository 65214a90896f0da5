#include "site/path.h"

#include "site/site.h"
#include "space/meta.h"

static bool has_inner_node(const struct site *node)
{
    return LOAD(node->parent->role) != ROLE_ROOT;
}

static struct site *node_inward(struct site *node, size_t steps)
{
    while (steps--)
        node = node->parent;
    return node;
}

/* Whether a walk would still end here. The sites' lock is held. */
static bool site_is_current(const struct site *site)
{
    const struct site *node = site;
    while (site_find(node->parent, node->call->address) == node && has_inner_node(node))
        node = node->parent;
    return site_is_complete(site) && site_find(node->parent, node->call->address) == node;
}

/* Repeats the walk, and fills in all but the return addresses. Returns the number of words, or zero
 * if they cannot be laid out. `path` may be NULL, to count them. */
static size_t lay_out(struct site *site, const struct frame *frame, struct path_word *path)
{
    struct cursor cursor = cursor_above(frame);
    size_t count = 1;
    for (size_t left = site->wrappers + site->callers; left > 0; left--) {
        struct frame_rule rule = node_inward(site, left)->frame_rule;
        const uintptr_t *words[FRAME_LINKS_MAX + 1];
        size_t links = frame_links(&cursor.at, rule, words);
        if (!cursor_step(&cursor, rule) || cursor.at.sp - frame_base(frame) > INT32_MAX)
            return 0;
        words[links] = cursor.at.return_slot;
        for (size_t i = 0; path && i <= links; i++) {
            path[count + i - 1].next = frame_offset_of(frame, words[i]) + PATH_BIAS;
            STORE(path[count + i].expected, i < links ? frame_base(frame) - *words[i] : 0);
        }
        count += links + 1;
    }
    return count;
}

static struct path_word *path_create(struct site *site, const struct frame *frame)
{
    size_t size = lay_out(site, frame, NULL) * sizeof(struct path_word);
    /* A short path must not straddle two cache lines. */
    size = size < CACHE_LINE ? power_of_two_above(size) : align_up(size, CACHE_LINE);
    struct path_word *path = size >= sizeof *path ? meta_allocate(size) : NULL;
    if (!path)
        return NULL;
    lay_out(site, frame, path);
    path->site = site_with_pools(site)->number;
    STORE(path->expected, PATH_REVOKED);
    return path;
}

/* The addresses differ from before if a module has come back elsewhere. The first goes in last. */
static void path_enable(struct path_word *path, const struct site *node)
{
    struct path_word *word = path;
    while (word->next)
        word++;
    for (; word > path; word--) {
        if (path_word_is_link(LOAD(word->expected)))
            continue;
        STORE(word->expected, node->call->address);
        node = node->parent;
    }
    PUBLISH(path->expected, node->call->address);
}

const struct path_word *site_path(struct site *site, const struct frame *frame)
{
    struct path_word *path = ACQUIRE(site->path);
    if (!path || LOAD(path->expected) == PATH_REVOKED) {
        lock_acquire(&sites_lock);
        path = LOAD(site->path);
        if (site_is_current(site) && (path || (path = path_create(site, frame)))) {
            path_enable(path, site);
            PUBLISH(site->path, path);
        }
        lock_release(&sites_lock);
    }
    uintptr_t found;
    return path && path_matches(path, frame, &found) ? path : NULL;
}

void paths_revoke(struct site *node)
{
    for (struct site *site = node;;) {
        struct path_word *path = LOAD(site->path);
        if (path)
            STORE(path->expected, PATH_REVOKED);
        if (site->first_child) {
            site = site_numbered(site->first_child);
            continue;
        }
        while (site != node && !site->sibling)
            site = site->parent;
        if (site == node)
            return;
        site = site_numbered(site->sibling);
    }
}
