#include "pool/withhold.h"

#include "pool/hot_queue.h"
#include "space/purge_queue.h"

_Atomic ptrdiff_t withheld_bytes;

void bucket_end_if_withheld(struct pool *pool, struct descriptor *bucket)
{
    /* The last free and the thread that lets go each write first and then look, so one of them
     * sees both. A small block has no page to give back. */
    uint64_t state = atomic_load(&bucket->state);
    if (state_owner(state) != OWNER_FULL || atomic_load(&bucket->withheld) != bucket->slots ||
        descriptor_is_small(bucket))
        return;
    lock_acquire(pool_lock(pool));
    if (ACQUIRE(bucket->state) == state && bucket->pool == pool &&
        LOAD(bucket->withheld) == bucket->slots) {
        STORE(bucket->state, OWNER_NONE);
        TALLY(withheld_bytes, -(ptrdiff_t)bucket->slots * bucket->slot_size);
        hot_queue_end_use(bucket);
        hot_queue_remove(bucket);
        STORE(bucket->dirty, descriptor_size(bucket));
        purge_queue_add_run(bucket);
    }
    lock_release(pool_lock(pool));
}
