/* The slow path of malloc: the heap, as the policies have it. Nothing in this folder touches errno.
 */
#pragma once

#include "thread/request.h"

/* No address space is this large, and sums of two such sizes cannot overflow. */
#define REQUEST_MAX ((size_t)1 << 56)

/* Returns NULL if there is no memory. */
void *core_allocate(struct request *request);
