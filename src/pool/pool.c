#include "pool/pool.h"

#include "base/needs.h"
#include "os/describe.h"
#include "pool/bucket.h"
#include "space/meta.h"

#define STRIPES 64

SPARSE static struct {
    _Alignas(CACHE_LINE) struct lock lock;
} stripes[STRIPES];

static _Atomic size_t created;

DESCRIBE(VARIABLE("pools", created))

struct pool *pool_create(uint32_t site, enum policy policy, struct shape shape,
                         const struct pool *outgrown)
{
    struct pool *pool = meta_allocate(sizeof *pool);
    if (!pool)
        return NULL;
    pool->site = site;
    pool->policy = (uint8_t)policy;
    pool->size_class = (uint8_t)size_class(shape.size);
    if (outgrown)
        shape = (struct shape){size_class_limit(pool->size_class),
                               max_size(shape.alignment, pool_alignment(outgrown))};
    if (pool_has_buckets(pool)) {
        pool->withholds = policy == POLICY_ONCE && needs.collector;
        pool->slot_size = shape.size;
        pool->run_blocks = bucket_blocks_for(shape.size);
        pool->alignment_bits = (uint8_t)min_size((size_t)__builtin_ctzl(shape.size), BLOCK_SHIFT);
    } else {
        bool is_staggered = shape.alignment <= CACHE_LINE;
        pool->run_blocks = range_blocks_for(shape);
        pool->slot_size = pool->run_blocks * BLOCK_SIZE - (is_staggered ? RANGE_STAGGER : 0);
        pool->alignment_bits =
            (uint8_t)log2_floor(is_staggered ? CACHE_LINE : max_size(shape.alignment, BLOCK_SIZE));
    }
    TALLY(created, 1);
    return pool;
}

size_t pools_created(void)
{
    return LOAD(created);
}

struct lock *pool_lock(const struct pool *pool)
{
    return &stripes[hash_word((uintptr_t)pool) % STRIPES].lock;
}

void pool_locks(lock_action *action)
{
    for (size_t i = 0; i < STRIPES; i++)
        action(&stripes[i].lock);
}
