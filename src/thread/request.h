/* Allocation, where the fast path does not apply. */
#pragma once

#include "site/site.h"
#include "thread/heap.h"

struct request {
    size_t size;
    size_t alignment;          /* a power of two; MIN_ALIGNMENT is implied */
    const struct frame *frame; /* of the entry point that the program called */
    bool zero;
    bool one_time; /* the memory must never be used again */

    struct site *root; /* where the path starts, or a named site; NULL for SITE_STACK */

    /* The object that realloc is moving, whose site the new one keeps; or NULL. */
    const struct object *moving;

    /* Set by request_find_site. */
    struct site *site;    /* another thread may turn it into a wrapper at any time */
    struct cursor cursor; /* at the site if that was open; otherwise it may be all zero */
};

static inline size_t request_padded_size(const struct request *request)
{
    return align_up(max_size(request->size, 1), max_size(request->alignment, MIN_ALIGNMENT));
}

static inline bool request_is_large(const struct request *request)
{
    return request->alignment > BLOCK_SIZE || request_padded_size(request) > SMALL_MAX;
}

/* The size and alignment are at most PTRDIFF_MAX / 2. Call these with no lock held. */
void request_find_site(struct request *request);

/* Returns NULL if there is no memory. `heap` is this thread's, or NULL. */
void *request_serve(struct heap *heap, const struct request *request);

/* Lets the site learn from the object that a request got, from whichever source. */
void request_finish(const struct request *request, const void *object);
