/* Ranges: runs that hold one large object, at their start. Addresses are cheap and pages are not,
 * so a range may be much longer than its object, whose usable size ends with its last page. */
#pragma once

#include "pool/pool.h"

/* Each returns NULL if there is no memory. The memory is zero if `zero` is set. */
void *range_allocate(struct pool *pool, size_t size, size_t alignment, bool zero);
void *range_allocate_once(uint32_t site, size_t capacity, size_t size, size_t alignment);

/* Returns false, having done nothing, if the range is free already. */
bool range_free(struct descriptor *range);

/* Changes the size of the object, within the range. */
void range_resize(struct descriptor *range, size_t size);

/* Moves the first `size` bytes of an object that is about to be freed. Returns false if the kernel
 * took the target away: then the source is whole, and the target must be forgotten. */
bool range_transfer(struct descriptor *target, struct descriptor *source, size_t size);

/* Copies from pages that are about to be freed, without doubling the peak. */
void range_copy_and_purge(char *target, char *source, size_t size);

/* Undoes the splitting of the heap's mapping that moves into a run have caused. The run is empty,
 * of any kind, and loses its contents. */
void range_renew(struct descriptor *run);
