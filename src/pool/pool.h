/* A pool: the addresses of one site and size class. They never pass to another site (but see
 * pool_merge_into), and every object in a pool's run starts at the same offsets.
 *
 * A pool's slots first fit the size that its site first asked for. If the site later needs more of
 * the class, it gets a second pool with slots of the class's full size. */
#pragma once

#include "os/lock.h"
#include "space/descriptor.h"

struct pool {
    /* Fixed. */
    size_t slot_size;
    uint32_t site;
    uint16_t size_class;
    uint8_t bucket_blocks; /* zero in a pool of ranges */

    /* Under the hot queue's lock. */
    bool retired;
    uint32_t runs;          /* that belong to the pool, in use or empty */
    struct list hot;        /* empty runs that may be resident, newest first */
    struct list cold;       /* empty runs that were purged */
    struct pool *successor; /* takes over the runs; see pool_merge_into */

    struct list non_full; /* buckets that no thread owns; under pool_lock */

    _Atomic(struct pool *) next; /* of the same site */
};

/* Returns NULL if there is no memory. */
struct pool *pool_create(uint32_t site, unsigned size_class, size_t slot_size);

/* The slot size for a new pool that must hold `size`, where `outgrown` was the one before. */
size_t pool_slot_size(size_t size, const struct pool *outgrown);

size_t pools_created(void);

/* Pools share their locks, so that fork can take them all. `pool` is not read. */
struct lock *pool_lock(const struct pool *pool);
void pool_locks(lock_action *action);

static inline bool pool_fits(const struct pool *pool, size_t size, size_t alignment)
{
    return size <= pool->slot_size &&
           (!pool->bucket_blocks || is_aligned(pool->slot_size, alignment));
}
