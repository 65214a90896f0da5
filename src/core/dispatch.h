/* The slow paths of malloc, realloc and free: the heap, as the policies have it. None of these
 * touches errno. */
#pragma once

#include "policy/policy.h"

/* Starts the heap from `options`. Policies are started after this, and before any allocation. */
bool dispatch_start(void);

/* Returns NULL if there is no memory. */
void *dispatch_allocate(struct request *request);

/* Tries again for a bin that the fast path found dry. If this returns NULL too, there is still
 * dispatch_allocate. */
void *dispatch_refill(struct bin *bin);

/* The fast path of a rebuilt program, for a size below policies.shortcut_limit. If this returns
 * NULL, there is still dispatch_allocate. */
void *dispatch_shortcut(size_t size, const struct frame *frame);

/* What to try once the fast path has given up, with `dry` as it left that. */
static inline void *dispatch_retry(size_t size, const struct frame *frame, struct bin *dry)
{
    if (dry)
        return dispatch_refill(dry);
    return size < policies.shortcut_limit ? dispatch_shortcut(size, frame) : NULL;
}

/* These abort on a pointer that is not the start of a live object. */
void dispatch_free(void *pointer, const struct frame *frame);
void *dispatch_reallocate(void *pointer, size_t size, const struct frame *frame);
size_t dispatch_usable_size(const void *pointer, const struct frame *frame);

/* Gives back to the kernel all but `keep` bytes of what is empty. Returns whether there was any. */
bool dispatch_trim(size_t keep);

void dispatch_before_fork(void);
void dispatch_after_fork(bool in_child);
