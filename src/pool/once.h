/* One-time buckets: each slot is handed out once, in address order, and a page is released when
 * all its slots have died. They have no owner, so any thread frees in the same way. A set bit in
 * `free_slots` is a dead slot. */
#pragma once

#include "pool/pool.h"

/* Allocates a small object from the buckets that all sites share; NULL if there is no memory. The
 * size is a multiple of the alignment. Compact objects, of up to SMALL_BLOCK_SLOT_MAX, have small
 * blocks of their own, so those of all sizes share a few pages. */
void *once_allocate(uint32_t site, size_t size, bool is_compact);

/* Opens a bucket for a pool's site and size. The caller hands out slots by raising `bump`, then
 * closes it. If many more are to follow, they lie together and may come with pages, as `dirty` then
 * says. */
struct descriptor *once_open(struct pool *pool, bool is_one_of_many);
void once_close(struct descriptor *bucket);

/* Returns false, having done nothing, if the slot is dead already. */
bool once_free(struct descriptor *bucket, size_t slot);

/* The pages that its slots reach into. A small block counts as one. */
static inline size_t once_pages(const struct descriptor *bucket)
{
    return align_up((size_t)bucket->slots * bucket->slot_size, SMALL_PAGE) / SMALL_PAGE;
}

uint32_t once_site_of(const struct descriptor *bucket, size_t slot);

/* The bytes of pages that have been reached and are not dead. */
size_t once_resident_bytes(const struct descriptor *bucket);

void once_locks(lock_action *action);
