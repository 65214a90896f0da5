/* Ranges: runs that hold one large object, at an offset that is fixed for each. Addresses are cheap
 * and pages are not, so a range may be much longer than its object, whose usable size ends with its
 * last page. */
#pragma once

#include "pool/pool.h"

/* Each returns NULL if there is no memory. The memory is zero if `zero` is set. */
void *range_allocate(struct pool *pool, size_t size, bool zero);
void *range_allocate_once(uint32_t site, struct shape capacity, size_t size);

/* Returns false, having done nothing, if the range is free already. */
bool range_free(struct descriptor *range);

/* The largest object that the range can hold. */
size_t range_capacity(const struct descriptor *range);

/* Changes the size of the object, within that. */
void range_resize(struct descriptor *range, size_t size);
