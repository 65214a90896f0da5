/* A request that the fast path could not serve, and the search for its site. */
#pragma once

#include "pool/object.h"
#include "site/site.h"
#include "thread/cache.h"

struct request {
    size_t size;
    size_t alignment;          /* a power of two, or zero; MIN_ALIGNMENT is implied */
    const struct frame *frame; /* of the entry point that the program called */
    struct site *root;         /* where the path starts, or a named site; NULL for SITE_STACK */

    /* The object that realloc is moving, whose site the new one keeps; or NULL. */
    const struct object *moving;

    bool zero;
    bool one_time; /* the memory must never be used again */

    /* Set by request_find_site. */
    bool avoids_pools; /* see heap_avoids_pools */
    struct site *site; /* another thread may turn it into a wrapper at any time */
    struct site
        *walked; /* where a walk of the stack ended, or NULL. A rule may put `site` beyond */
    const struct cursor *cursor; /* at that place */
};

static inline struct shape shape_of(size_t size, size_t alignment)
{
    alignment = max_size(alignment, MIN_ALIGNMENT);
    return (struct shape){align_up(max_size(size, 1), alignment), alignment};
}

static inline struct shape request_shape(const struct request *request)
{
    return shape_of(request->size, request->alignment);
}

static inline bool request_grows(const struct request *request)
{
    return request->moving && request->size > request->moving->size;
}

static inline bool shape_is_large(struct shape shape)
{
    return shape.alignment > BLOCK_SIZE || shape.size > SMALL_MAX;
}

/* The size and alignment are at most PTRDIFF_MAX / 2, and `heap` is this thread's or NULL. Call
 * these with no lock held. */

/* Finds the site, unless the request has one. `cursor` is room for the walk. Returns the path's
 * entry in the heap's cache, which lasts until the next request; or NULL. */
struct cache_entry *request_find_site(struct heap *heap, struct request *request,
                                      struct cursor *cursor);

/* Lets the site learn from the object that a request got, from whichever source. */
void request_finish(const struct request *request, const void *object);
