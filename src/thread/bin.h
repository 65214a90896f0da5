/* A heap's bins, and how buckets come to them and leave. Only the heap's thread calls these. */
#pragma once

#include "thread/heap.h"

/* A thread gets buckets of its own from a pool once its demand is this high. Until then it shares
 * the pool's, since a page for every pool on every thread would be far too much. */
#define DEMAND_BUSY (8 * KIB)

/* Return false or NULL if there is no memory. */
bool bins_create(struct heap *heap);
struct bin *bin_for_key(struct heap *heap, uint32_t key);

/* Gives back every bucket, retires private pools, and frees the table. */
void bins_destroy(struct heap *heap);

/* Gives back every bucket. */
void bins_release(struct heap *heap);

/* Notes that the thread takes fresh memory. Now and then, that gives back the current buckets that
 * are empty, so that their pages can be purged. */
void bins_note_growth(struct heap *heap, size_t bytes);

/* Points a bin at a pool, giving up any that it had. */
void bin_set_pool(struct heap *heap, struct bin *bin, struct pool *pool);

/* Makes sure that bin_take will succeed. Returns false if there is no memory, or if the bin's
 * bucket was a one-time one and is used up. */
bool bin_refill(struct heap *heap, struct bin *bin);

/* The same for a bin without a bucket, with a one-time bucket. */
bool bin_refill_once(struct heap *heap, struct bin *bin);

/* This heap's bin for a pool, or NULL. Other threads may call this with the heap locked. */
struct bin *bin_of_pool(const struct heap *heap, const struct pool *pool);

/* The current bucket, or NULL. */
static inline struct descriptor *bin_bucket(const struct bin *bin)
{
    return bin->start ? bin->bucket : NULL;
}

static inline bool bin_is_busy(const struct bin *bin)
{
    return bin->demand >= DEMAND_BUSY;
}
