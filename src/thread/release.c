#include "thread/release.h"

#include "os/module.h"
#include "pool/range.h"
#include "pool/shared.h"
#include "thread/bin.h"
#include "thread/fast.h"

#define WITHHELD_BATCH (32 * KIB)

/* The most live objects that a bucket can have. The holder lowers `pending` before `used`, so
 * reading them in the other order never makes that too few. */
static int32_t bucket_live(const struct descriptor *bucket, uint64_t *state)
{
    int32_t used = ACQUIRE(bucket->used);
    *state = atomic_load(&bucket->state);
    return used - state_pending(*state);
}

void heap_review_locked(struct heap *heap, struct descriptor *bucket)
{
    /* A heap loses a bucket only under its lock, and gains one without it only as current, which
     * has WATCH_NEVER until it has `current_for`. */
    uint64_t state = ACQUIRE(bucket->state);
    int32_t watch = ACQUIRE(bucket->watch);
    if (state_owner(state) != heap->owner || watch == WATCH_NEVER || LOAD(bucket->current_for))
        return;
    int32_t live = bucket_live(bucket, &state);
    if (live > watch)
        return;

    struct bin *bin = bin_of_pool(heap, bucket->pool);
    if (live == 0) {
        /* With nothing live the owner cannot be freeing into it, so anyone may give it back. */
        list_remove(watch > 0 ? &heap->crowded : &bin->non_full, &bucket->link);
        pool_take_back(bucket);
    } else if (bin) {
        list_remove(&heap->crowded, &bucket->link);
        list_append(&bin->non_full, &bucket->link);
        STORE(bucket->watch, 0);
    } else {
        STORE(bucket->watch, 1); /* of a pool that the bin has outgrown: it can only empty */
    }
}

/* Any thread may call this, at any time: it checks again. */
static NOINLINE void heap_review(struct descriptor *bucket, uint32_t owner)
{
    struct heap *heap = heap_of_owner(owner);
    lock_acquire(&heap->lock);
    heap_review_locked(heap, bucket);
    lock_release(&heap->lock);
}

NOINLINE void heap_note_free(struct descriptor *bucket)
{
    uint32_t owner = this_thread.heap->owner;
    if (LOAD(bucket->current_for) == owner)
        PUBLISH(bucket->current_for, owner + PARKED);
    else
        heap_review(bucket, owner);
}

/* Adopts a full bucket, if this thread will use the room that it is about to make. */
static bool heap_adopt(struct heap *heap, struct descriptor *bucket, uint64_t state)
{
    const struct bin *bin = bin_of_pool(heap, bucket->pool);
    if (!bin || !bin_is_busy(bin))
        return false;
    lock_acquire(&heap->lock);
    bool adopted = bucket_try_adopt(bucket, state, heap->owner);
    if (adopted) {
        list_append(&heap->crowded, &bucket->link);
        STORE(bucket->watch, bucket_crowded_above(bucket));
    }
    lock_release(&heap->lock);
    return adopted;
}

static bool free_own(struct descriptor *bucket, size_t slot)
{
    bucket_merge(bucket);
    uint64_t bits = LOAD(bucket->free_slots[slot / WORD_BITS]);
    if (bits & bitmap_mask(slot))
        return false;
    if (bucket_put(bucket, slot, bits | bitmap_mask(slot)))
        heap_note_free(bucket);
    return true;
}

void bucket_count_remote(struct descriptor *bucket, int32_t count)
{
    struct pool *pool = bucket->pool;
    uint64_t state = atomic_fetch_add(&bucket->state, (uint64_t)count) + (uint64_t)count;

    /* The objects no longer hold the bucket, so what is read now is only a hint. */
    uint32_t owner = state_owner(state);
    if (owner < OWNER_HEAPS) {
        if (state_pending(state) >= state_due(state) &&
            state_pending(state) - count < state_due(state))
            pool_settle(pool, bucket);
        return;
    }
    /* An owner that has just set the watch, and has not seen this free, wrote `used` before. */
    int32_t watch = atomic_load(&bucket->watch);
    if (LOAD(bucket->used) - state_pending(state) <= watch && !atomic_load(&bucket->current_for))
        heap_review(bucket, owner);
}

static bool free_remote(struct descriptor *bucket, size_t slot)
{
    _Atomic uint64_t *remote = descriptor_remote_slots(bucket);
    /* A merge sets the holder's bit before it clears the remote one, so look in the other order. */
    if ((ACQUIRE(remote[slot / WORD_BITS]) & bitmap_mask(slot)) ||
        (ACQUIRE(bucket->free_slots[slot / WORD_BITS]) & bitmap_mask(slot)) ||
        slot >= LOAD(bucket->bump) || bitmap_test_and_set(remote, slot, true))
        return false;
    bucket_count_remote(bucket, 1);
    return true;
}

ALWAYS_INLINE bool free_withholding(struct descriptor *bucket, size_t slot)
{
    uint32_t size = bucket->slot_size;
    if (!bucket_withhold(bucket, slot))
        return false;
    struct heap *heap = this_thread.heap;
    if (!heap) {
        TALLY(withheld_bytes, size);
    } else if ((heap->withheld_bytes += size) >= WITHHELD_BATCH) {
        TALLY(withheld_bytes, heap->withheld_bytes);
        heap->withheld_bytes = 0;
    }
    return true;
}

bool release_one_time_quickly(const void *pointer)
{
    if (!this_thread.fast_owner || !space_contains(pointer))
        return false;
    struct descriptor *bucket = descriptor_at(pointer);
    uint32_t size = *(const volatile uint16_t *)&bucket->slot_size;
    enum kind kind = descriptor_kind(bucket);
    /* The slow path must see the loader free its record of a module. */
    if (size - 1 >= MODULE_RECORD_MIN - 1 ||
        (kind != KIND_ONCE_BUCKET && (kind != KIND_BUCKET || !bucket->withholds)))
        return false;
    uint32_t offset = (uint32_t)((const char *)pointer - bucket->start);
    uint32_t slot = offset / size;
    if (slot * size != offset || slot >= LOAD(bucket->bump))
        return false;
    if (kind == KIND_ONCE_BUCKET)
        return once_free(bucket, slot);
    return !slot_is_free(bucket, slot) && free_withholding(bucket, slot);
}

static bool bucket_free(struct descriptor *bucket, size_t slot)
{
    if (bucket->withholds)
        return free_withholding(bucket, slot);
    struct heap *heap = this_thread.heap;
    uint64_t state = ACQUIRE(bucket->state);
    if (heap && (state_owner(state) == heap->owner ||
                 (state_owner(state) == OWNER_FULL && heap_adopt(heap, bucket, state))))
        return free_own(bucket, slot);
    return free_remote(bucket, slot);
}

static bool range_free(struct descriptor *range)
{
    if (!range_end(range))
        return false;
    if (!this_thread.heap || !bin_park_range(this_thread.heap, range))
        range_return(range);
    return true;
}

bool object_release(const struct object *object, const struct frame *frame)
{
    switch (descriptor_kind(object->head)) {
    case KIND_BUCKET:
        return bucket_free(object->head, object->slot);
    case KIND_ONCE_BUCKET:
        return once_free(object->head, object->slot);
    case KIND_RANGE:
        return range_free(object->head);
    case KIND_CUSTOM:
        return object->head->custom->release(object, frame);
    default:
        return false;
    }
}
