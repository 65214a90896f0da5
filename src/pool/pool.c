#include "pool/pool.h"

#include "pool/bucket.h"
#include "space/meta.h"

#define STRIPES 64

static struct {
    _Alignas(CACHE_LINE) struct lock lock;
} stripes[STRIPES];

static _Atomic size_t created;

struct pool *pool_create(uint32_t site, unsigned size_class, size_t slot_size)
{
    struct pool *pool = meta_allocate(sizeof *pool);
    if (!pool)
        return NULL;
    pool->slot_size = slot_size;
    pool->site = site;
    pool->size_class = (uint16_t)size_class;
    pool->bucket_blocks = size_class < SMALL_CLASSES ? (uint8_t)bucket_blocks_for(slot_size) : 0;
    TALLY(created, 1);
    return pool;
}

size_t pool_slot_size(size_t size, const struct pool *outgrown)
{
    size_t slot_size = outgrown ? size_class_limit(outgrown->size_class) : max_size(size, 1);
    return align_up(slot_size, size <= SMALL_MAX ? MIN_ALIGNMENT : BLOCK_SIZE);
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
