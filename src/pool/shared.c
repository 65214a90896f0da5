#include "pool/shared.h"

#include "pool/bucket.h"
#include "pool/hot_queue.h"
#include "pool/withhold.h"

/* Files a bucket that the pool has claimed and that is on no list, and unlocks the pool. */
static void file_and_unlock(struct pool *pool, struct descriptor *bucket)
{
    struct lock *lock = pool_lock(pool);
    bool withholds = bucket->withholds;
    for (;;) {
        bucket_merge(bucket);
        int32_t used = LOAD(bucket->used);
        if (used == 0) {
            bucket_reset(bucket);
            pool_return_run(pool, bucket);
            return;
        }
        if (used >= bucket->slots) {
            if (bucket_try_publish(bucket, state_of(OWNER_FULL, bucket_worthwhile(bucket))))
                break;
        } else if (bucket_try_publish(bucket, state_of(OWNER_POOL, used))) {
            list_prepend(&pool->non_full, &bucket->link);
            break;
        }
    }
    lock_release(lock);
    if (withholds)
        bucket_end_if_withheld(pool, bucket);
}

/* Claims a bucket with room. A listed one has some, since frees only add to that. The pool is
 * locked. */
static struct descriptor *claim(struct pool *pool, uint32_t owner, enum small_blocks small)
{
    struct descriptor *bucket = descriptor_pop(&pool->non_full);
    if (bucket) {
        STORE(bucket->watch, WATCH_NEVER);
        bucket_claim(bucket, owner);
        bucket_merge(bucket);
        return bucket;
    }
    bool was_purged;
    bucket = pool_take_run(pool, pool->slot_size, small, &was_purged);
    if (!bucket)
        return NULL;
    if (was_purged)
        hot_queue_note_refault(pool, bucket->hot.pages * SMALL_PAGE);
    pool_format_bucket(pool, bucket);
    STORE(bucket->watch, WATCH_NEVER);
    PUBLISH(bucket->state, owner);
    return bucket;
}

void *pool_allocate(struct pool *pool, bool *is_fresh)
{
    lock_acquire(pool_lock(pool));
    struct descriptor *bucket =
        claim(pool, OWNER_POOL,
              pool->small_blocks < SMALL_BLOCKS_FIRST ? SMALL_BLOCKS_ANY : SMALL_BLOCKS_USED);
    if (!bucket) {
        lock_release(pool_lock(pool));
        return NULL;
    }
    *is_fresh = bucket_is_fresh(bucket);
    void *object = bucket_take(bucket);
    file_and_unlock(pool, bucket);
    if (*is_fresh)
        pools_make_way(0);
    return object;
}

struct descriptor *pool_lend(struct pool *pool, uint32_t owner, enum small_blocks small)
{
    lock_acquire(pool_lock(pool));
    struct descriptor *bucket = claim(pool, owner, small);
    lock_release(pool_lock(pool));
    if (bucket && bucket_is_fresh(bucket))
        pools_make_way(0);
    return bucket;
}

void pool_take_back(struct descriptor *bucket)
{
    struct pool *pool = bucket->pool;
    lock_acquire(pool_lock(pool));
    bucket_claim(bucket, OWNER_POOL);
    file_and_unlock(pool, bucket);
}

void pool_settle(struct pool *pool, struct descriptor *bucket)
{
    lock_acquire(pool_lock(pool));
    uint64_t state = ACQUIRE(bucket->state);
    /* A full bucket can be adopted without the lock, so claiming one is a race. */
    for (; state_owner(state) == OWNER_FULL && bucket->pool == pool;
         state = ACQUIRE(bucket->state)) {
        if (bucket_try_adopt(bucket, state, OWNER_POOL)) {
            file_and_unlock(pool, bucket);
            return;
        }
    }
    if (state_owner(state) == OWNER_POOL && bucket->pool == pool) {
        list_remove(&pool->non_full, &bucket->link);
        file_and_unlock(pool, bucket);
        return;
    }
    lock_release(pool_lock(pool));
}
