/* A pool: the addresses of one site and size class. They never pass to another site (but see
 * pool_merge_into), and every object in a pool's run starts at the same offsets.
 *
 * A pool first fits what its site first asked for. If the site later needs more of the class, or a
 * stricter alignment, it gets a second pool with slots of the class's full size. */
#pragma once

#include "os/lock.h"
#include "os/options.h"
#include "space/descriptor.h"

/* Large objects that all began on a page would collide in the cache. So unless more alignment than
 * a cache line is wanted, an object starts up to this far into its range. */
#define RANGE_STAGGER SMALL_PAGE

struct pool {
    /* Fixed. */
    size_t slot_size;
    size_t run_blocks;
    uint32_t site;
    uint8_t size_class;
    uint8_t alignment_bits; /* that its objects are sure to have */
    uint8_t policy;         /* its site's */
    bool withholds;         /* its buckets do, while the address budget lasts; see withhold.h */

    /* What range_seems_dense has found: whether the program wrote much of the latest range, or all
     * of it, and how many in a row it did not. */
    _Atomic bool is_dense, is_filled;
    _Atomic uint8_t sparse_ranges;

    _Atomic uint32_t purged_at; /* when it last lost a run, by the clock */

    /* Under pool_lock. */
    bool retired;
    struct list non_full;  /* buckets that no thread owns */
    struct list hot;       /* empty runs that may be resident, newest first */
    struct list cold;      /* spans of empty runs that have no pages */
    struct list small;     /* empty small blocks */
    uint32_t runs;         /* that belong to the pool, in use or empty */
    uint32_t small_blocks; /* that it has been given */
    uint32_t purged_runs;  /* of the cold ones, those that have been used */
    uint32_t paced_at;     /* see pool_is_racing */
    uint32_t racing_blocks;
    _Atomic(struct pool *) successor; /* takes over the runs; see pool_merge_into */

    _Atomic(struct pool *) next; /* of the same site */
};

/* What a pool must be able to hold. The size of a small object is a multiple of its alignment. */
struct shape {
    size_t size, alignment;
};

/* `outgrown` is the site's pool of that class so far, or NULL. Returns NULL if there is no memory.
 */
struct pool *pool_create(uint32_t site, enum policy policy, struct shape shape,
                         const struct pool *outgrown);

size_t pools_created(void);

/* Pools share their locks, so that fork can take them all. `pool` is not read. */
struct lock *pool_lock(const struct pool *pool);
void pool_locks(lock_action *action);

static inline bool pool_has_buckets(const struct pool *pool)
{
    return pool->size_class < SMALL_CLASSES;
}

/* One sparse range proves little, since a pool may serve arrays of any contents. */
#define SPARSE_RANGES_MIN 3

static inline bool pool_is_sparse(const struct pool *pool)
{
    return LOAD(pool->sparse_ranges) >= SPARSE_RANGES_MIN;
}

static inline size_t pool_alignment(const struct pool *pool)
{
    return (size_t)1 << pool->alignment_bits;
}

static inline bool pool_fits(const struct pool *pool, struct shape shape)
{
    return shape.size <= pool->slot_size && shape.alignment <= pool_alignment(pool);
}

/* The blocks of a range for such an object. */
static inline size_t range_blocks_for(struct shape shape)
{
    size_t stagger = shape.alignment <= CACHE_LINE ? RANGE_STAGGER : 0;
    return align_up(shape.size + stagger, BLOCK_SIZE) / BLOCK_SIZE;
}
