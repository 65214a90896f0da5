/* Ranges: runs that hold one large object, at an offset that is fixed for each. Addresses are cheap
 * and pages are not, so a range may be much longer than its object, whose usable size ends with its
 * last page. */
#pragma once

#include "pool/pool.h"

/* Each returns NULL if there is no memory. One-time memory is zero. `brought` is the size of an
 * object that realloc is about to move in, pages and all; or zero. */
void *range_allocate(struct pool *pool, size_t size, bool zero, size_t brought);
void *range_allocate_once(uint32_t site, struct shape capacity, size_t size);

/* Ends the life of the object. Returns false, having done nothing, if it had ended already. */
bool range_end(struct descriptor *range);

/* After that the range must be returned, or else be used again for its pool. */
void range_return(struct descriptor *range);
void *range_reuse(struct descriptor *range, size_t size, bool zero);

/* The largest object that the range can hold. */
size_t range_capacity(const struct descriptor *range);

/* Changes the size of the object, within that. */
void range_resize(struct descriptor *range, size_t size);
