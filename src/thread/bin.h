/* A heap's bins, and how buckets come to them and leave. Only the heap's thread calls these, unless
 * a comment says otherwise. */
#pragma once

#include "thread/heap.h"

/* A thread gets buckets of its own from a pool once its demand is this high. Until then it shares
 * the pool's, since a bucket for every pool on every thread would be far too much. */
#define DEMAND_BUSY 32

/* Demand counts one for a request, or for this many bytes of it. */
#define DEMAND_UNIT 256

static inline uint32_t bin_key(uint32_t site, unsigned size_class)
{
    return site << 8 | size_class;
}

/* The bin with this key, or else the unused one where it would go. */
ALWAYS_INLINE struct bin *bin_place(const struct heap *heap, uint32_t key)
{
    size_t index = key * GOLDEN_RATIO >> 40;
    for (;; index++) {
        struct bin *bin = &heap->bins[index & (heap->bin_capacity - 1)];
        if (LIKELY(bin->key == key) || bin->key == 0)
            return bin;
    }
}

/* Wins a run that is parked in a heap, and gives it a new `current_for`. Any thread may try. */
ALWAYS_INLINE bool run_unpark(const struct heap *heap, struct descriptor *run, uint32_t current_for)
{
    uint32_t parked = heap->owner + PARKED;
    return LOAD(run->current_for) == parked &&
           atomic_compare_exchange_strong(&run->current_for, &parked, current_for);
}

/* Return false or NULL if there is no memory. */
bool bins_create(struct heap *heap);
struct bin *bin_for_key(struct heap *heap, uint32_t key);

/* For a thread that ends: retires its private pools, and leaves the other bins to the next. */
void bins_leave(struct heap *heap);

/* Gives back every bucket. Any thread may call the second, with the lock of a heap that has none.
 */
void bins_release(struct heap *heap);
void bins_release_locked(struct heap *heap);

/* Points a bin at a pool, giving up any that it had. */
void bin_set_pool(struct heap *heap, struct bin *bin, struct pool *pool);

/* Returns the current bucket with a free slot at its cursor, after changing it if need be. NULL if
 * there is no memory, or if the bucket was a one-time one and is used up. */
struct descriptor *bin_refill(struct heap *heap, struct bin *bin);

/* The same for a bin without a bucket, with a one-time bucket. */
struct descriptor *bin_refill_once(struct heap *heap, struct bin *bin);

/* Parks a range whose object has ended, if that is likely to pay. Returns whether it did. */
bool bin_park_range(struct heap *heap, struct descriptor *range);

/* Takes the bin's parked range, or returns NULL. */
struct descriptor *bin_take_range(const struct heap *heap, struct bin *bin);

/* Gives back the current bucket, if there is one. The heap is locked. Another thread may call this
 * once it has won a parked bucket. */
void bin_release_current(struct bin *bin);

/* This heap's bin for a pool, or NULL. Other threads may call this with the heap locked. */
static inline struct bin *bin_of_pool(const struct heap *heap, const struct pool *pool)
{
    struct bin *bin = bin_place(heap, bin_key(pool->site, pool->size_class));
    return bin->pool == pool ? bin : NULL;
}

static inline bool bin_is_busy(const struct bin *bin)
{
    return bin->demand >= DEMAND_BUSY;
}

/* Under policy=context each thread has pools of its own, which end with it. */
static inline bool policy_has_private_pools(enum policy policy)
{
    return policy == POLICY_CONTEXT;
}
