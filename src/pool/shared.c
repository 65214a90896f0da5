#include "pool/shared.h"

#include "pool/bucket.h"
#include "pool/hot_queue.h"

/* Files a bucket that the pool has claimed and that is on no list, and unlocks the pool. */
static void file_and_unlock(struct pool *pool, struct descriptor *bucket)
{
    struct lock *lock = pool_lock(pool);
    for (;;) {
        bucket_merge(bucket);
        int32_t used = LOAD(bucket->used);
        if (used == 0) {
            bucket_reset(bucket);
            lock_release(lock);
            hot_queue_put(bucket);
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
}

/* Claims a listed bucket. It has room, since frees only add to that. The pool is locked. */
static struct descriptor *claim_non_full(struct pool *pool, uint32_t owner)
{
    struct descriptor *bucket = descriptor_first(&pool->non_full);
    if (bucket) {
        list_remove(&pool->non_full, &bucket->link);
        STORE(bucket->watch, WATCH_NEVER);
        bucket_claim(bucket, owner);
        bucket_merge(bucket);
    }
    return bucket;
}

static struct descriptor *take_empty(struct pool *pool)
{
    struct descriptor *bucket = hot_queue_take(pool, pool->slot_size, BLOCK_SIZE);
    if (bucket && descriptor_kind(bucket) == KIND_NONE) {
        bucket_format(bucket, pool->slot_size);
        PUBLISH(bucket->kind, KIND_BUCKET);
    }
    return bucket;
}

void *pool_allocate(struct pool *pool)
{
    lock_acquire(pool_lock(pool));
    struct descriptor *bucket = claim_non_full(pool, OWNER_POOL);
    if (!bucket) {
        lock_release(pool_lock(pool));
        bucket = take_empty(pool);
        if (!bucket)
            return NULL;
        lock_acquire(pool_lock(pool));
        STORE(bucket->state, OWNER_POOL);
    }
    void *object = bucket_take(bucket);
    file_and_unlock(pool, bucket);
    return object;
}

struct descriptor *pool_lend(struct pool *pool, uint32_t owner)
{
    lock_acquire(pool_lock(pool));
    struct descriptor *bucket = claim_non_full(pool, owner);
    lock_release(pool_lock(pool));
    if (!bucket && (bucket = take_empty(pool))) {
        STORE(bucket->watch, WATCH_NEVER);
        PUBLISH(bucket->state, owner);
    }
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
    for (; state_owner(state) == OWNER_FULL; state = ACQUIRE(bucket->state)) {
        if (bucket_try_adopt(bucket, state, OWNER_POOL)) {
            file_and_unlock(pool, bucket);
            return;
        }
    }
    if (state_owner(state) == OWNER_POOL) {
        list_remove(&pool->non_full, &bucket->link);
        file_and_unlock(pool, bucket);
        return;
    }
    lock_release(pool_lock(pool));
}
