#include "thread/bin.h"

#include "pool/once.h"
#include "pool/range.h"
#include "pool/runs.h"
#include "pool/shared.h"
#include "pool/withhold.h"
#include "site/ruling.h"
#include "space/meta.h"
#include "thread/fast.h"
#include "thread/release.h"
#include "thread/tidy.h"

#define FIRST_BINS 16

/* A thread that has needed this many fresh buckets of a pool will fill its next one too. */
#define FILLS_TO_POPULATE (SMALL_BLOCKS_FIRST + 4)

/* Small blocks are changed often. A bin that changes this many within a period deserves a page. */
#define CHANGES_MAX 64
#define PERIOD_REQUESTS 32768

/* The longest range that is parked. The use of a longer one costs far more than its pool's lock. */
#define PARKED_RANGE_MAX (272 * KIB)

static bool bins_resize(struct heap *heap, uint32_t capacity)
{
    struct bin *bins = meta_allocate(capacity * sizeof *bins);
    if (!bins)
        return false;
    struct bin *old = heap->bins;
    uint32_t old_capacity = heap->bin_capacity;
    lock_acquire(&heap->lock);
    heap->bins = bins;
    heap->bin_capacity = capacity;
    for (uint32_t i = 0; i < old_capacity; i++)
        if (old[i].key)
            *bin_place(heap, old[i].key) = old[i];
    lock_release(&heap->lock);
    meta_free(old);
    return true;
}

bool bins_create(struct heap *heap)
{
    return heap->bins || bins_resize(heap, FIRST_BINS);
}

struct bin *bin_for_key(struct heap *heap, uint32_t key)
{
    struct bin *bin = bin_place(heap, key);
    if (bin->key)
        return bin;
    if (heap->bin_count >= heap->bin_capacity / 8 * 5 && !bins_resize(heap, heap->bin_capacity * 2))
        return NULL;
    bin = bin_place(heap, key);
    lock_acquire(&heap->lock);
    bin->key = key;
    lock_release(&heap->lock);
    heap->bin_count++;
    return bin;
}

/* Call before a run becomes current or parked, from when on a stale mention of it would count. */
static void heap_catch_up(struct heap *heap)
{
    if (LIKELY(heap->recyclings == LOAD(space.recyclings)))
        return;
    heap->recyclings = LOAD(space.recyclings);
    cache_forget_buckets(heap);
    for (size_t i = 0; i < KEPT_BUCKETS; i++)
        if (heap->kept[i] && LOAD(heap->kept[i]->current_for) != heap->owner)
            heap->kept[i] = NULL;
}

static void bin_hold(struct heap *heap, struct bin *bin, struct descriptor *bucket)
{
    heap_catch_up(heap);
    bool is_reusable = descriptor_kind(bucket) == KIND_BUCKET;
    STORE(bin->bucket, bucket);
    STORE(bucket->current_for, heap->owner);
    if (is_reusable) {
        bucket->wakings = bucket->bump_limit = 0;
        bucket_point_at_word(bucket, 0);
        if (process_is_threaded())
            PUBLISH(bucket->watch, 0); /* so that emptying it parks it */
    }
    if (!bucket_is_fresh(bucket))
        return;

    size_t bytes = bucket_bytes_below(bucket, bucket->slots);
    heap->last_growth = bin->fills > SMALL_BLOCKS_FIRST
                            ? bytes
                            : min_size(bytes, max_size(bucket->slot_size, SMALL_PAGE));
    bin->fills += bin->fills < FILLS_TO_POPULATE;
    /* Objects larger than a page may stay partly untouched. */
    if (bin->fills == FILLS_TO_POPULATE && bucket->slot_size <= SMALL_PAGE &&
        !descriptor_is_small(bucket)) {
        vm_populate(bucket->start, bytes);
        STORE(bucket->dirty, bytes);
    }
}

/* Tidying gives empty buckets back, so it must not come between a new bucket and its first object.
 */
static void heap_note_last_growth(struct heap *heap)
{
    heap_note_growth(heap, heap->last_growth);
    heap->last_growth = 0;
}

static void bin_let_go(struct bin *bin, struct descriptor *bucket)
{
    STORE(bucket->current_for, 0);
    STORE(bin->bucket, NULL);
}

void bin_release_current(struct bin *bin)
{
    struct descriptor *bucket = LOAD(bin->bucket);
    if (!bucket)
        return;
    bin_let_go(bin, bucket);
    if (descriptor_kind(bucket) == KIND_BUCKET) {
        pool_take_back(bucket);
    } else if (descriptor_kind(bucket) == KIND_RANGE) {
        range_return(bucket);
    } else {
        bin->may_refill = false; /* the policy must be asked for the next */
        ruling_note_bucket(bucket);
        once_close(bucket);
    }
}

static void list_release(struct list *list)
{
    for (struct descriptor *bucket; (bucket = descriptor_pop(list));)
        pool_take_back(bucket);
}

bool bin_park_range(struct heap *heap, struct descriptor *range)
{
    if (!range->pool || descriptor_size(range) > PARKED_RANGE_MAX || LOAD(range->dirty) == 0 ||
        !options.hot_percent)
        return false;
    struct bin *bin = bin_of_pool(heap, range->pool);
    if (!bin || LOAD(bin->bucket))
        return false;
    heap_catch_up(heap);
    STORE(bin->bucket, range); /* first, for whoever wins the range to find it there */
    PUBLISH(range->current_for, heap->owner + PARKED);
    return true;
}

struct descriptor *bin_take_range(const struct heap *heap, struct bin *bin)
{
    struct descriptor *range = LOAD(bin->bucket);
    if (!range || !run_unpark(heap, range, 0))
        return NULL;
    STORE(bin->bucket, NULL);
    return range;
}

void bins_release_locked(struct heap *heap)
{
    list_release(&heap->crowded);
    for (uint32_t i = 0; i < heap->bin_capacity; i++) {
        bin_release_current(&heap->bins[i]);
        list_release(&heap->bins[i].non_full);
    }
}

void bins_release(struct heap *heap)
{
    lock_acquire(&heap->lock);
    bins_release_locked(heap);
    lock_release(&heap->lock);
}

void bins_leave(struct heap *heap)
{
    if (!heap->has_private_pools)
        return;
    bins_release(heap);
    for (struct bin *bin = heap->bins; bin < heap->bins + heap->bin_capacity; bin++) {
        if (bin->pool && policy_has_private_pools(bin->pool->policy))
            bin_set_pool(heap, bin, NULL);
        bin->demand = bin->fills = 0;
    }
    heap->has_private_pools = false;
}

void bin_set_pool(struct heap *heap, struct bin *bin, struct pool *pool)
{
    struct pool *old = bin->pool;
    lock_acquire(&heap->lock);
    bin_release_current(bin);
    list_release(&bin->non_full);
    bin->pool = pool;
    bin->may_refill = false;
    lock_release(&heap->lock);
    if (old && policy_has_private_pools(old->policy))
        pool_retire(old);
}

/* Spares a current bucket the parking, in place of the one that has been kept for longest. */
static void heap_keep(struct heap *heap, struct descriptor *bucket)
{
    struct descriptor **place = &heap->kept[heap->keepings++ % KEPT_BUCKETS];
    struct descriptor *old = *place;
    if (old && LOAD(old->current_for) == heap->owner) {
        PUBLISH(old->watch, 0);
        if (old != bucket && LOAD(old->used) == 0)
            heap_note_free(old);
    }
    *place = bucket;
    bucket->wakings = 0;
    STORE(bucket->watch, WATCH_NEVER);
}

/* The current bucket, not parked; or NULL. */
static struct descriptor *bin_wake(struct heap *heap, const struct bin *bin)
{
    struct descriptor *bucket = LOAD(bin->bucket);
    if (!bucket)
        return NULL;
    bucket_wake(heap, bucket);
    if (LOAD(bucket->current_for) != heap->owner)
        return NULL;
    if (UNLIKELY(bucket->wakings >= WAKINGS_TO_KEEP))
        heap_keep(heap, bucket);
    return bucket;
}

/* Finds room in the current bucket: among its freed slots if there are `wanted` of them, else by
 * bumping on to the end of a page. */
static bool bucket_find_room(struct descriptor *bucket, int32_t wanted)
{
    bucket_merge(bucket);
    uint32_t bump = LOAD(bucket->bump);
    if ((int32_t)bump - LOAD(bucket->used) >= wanted) {
        int word = bucket_find_word(bucket, bucket_cursor_word(bucket));
        if (word >= 0) {
            bucket_point_at_word(bucket, (unsigned)word);
            return true;
        }
    }
    if (bump == bucket->slots)
        return false;
    uint32_t resident =
        (uint32_t)max_size(bucket_bytes_below(bucket, bump + 1), LOAD(bucket->dirty));
    bucket->bump_limit = (uint16_t)min_size(resident / bucket->slot_size, bucket->slots);
    return true;
}

/* Puts away a current bucket that has too little room, unless it has just gained some. Returns
 * whether it did. The heap is locked. */
static bool bin_put_away(struct heap *heap, struct bin *bin, struct descriptor *bucket)
{
    bin_let_go(bin, bucket);
    if (LOAD(bucket->used) < bucket->slots) {
        list_append(&heap->crowded, &bucket->link);
        atomic_store(&bucket->watch, bucket_crowded_above(bucket));
        heap_review_locked(heap, bucket); /* remote frees up to now did not see the watch */
    } else if (!bucket_try_publish(bucket, state_of(OWNER_FULL, bucket_worthwhile(bucket)))) {
        STORE(bucket->current_for, heap->owner);
        STORE(bin->bucket, bucket);
        return false;
    } else if (bin->pool->withholds) {
        bucket_end_if_withheld(bin->pool, bucket);
    }
    return true;
}

/* Counts a change of buckets, and returns whether small blocks are still good enough. */
static bool bin_suits_small_blocks(const struct heap *heap, struct bin *bin)
{
    uint8_t period = (uint8_t)(heap_requests(heap) / PERIOD_REQUESTS);
    bin->changes = period == bin->period ? bin->changes + (bin->changes < CHANGES_MAX) : 0;
    bin->period = period;
    return bin->changes < CHANGES_MAX;
}

/* Changes the current bucket, which is `old` or NULL, for one that is likely to have room. Taking
 * the lock also waits for a thread that is taking a parked one away. */
static NOINLINE struct descriptor *bin_change(struct heap *heap, struct bin *bin,
                                              struct descriptor *old)
{
    bool was_small = old && descriptor_is_small(old);
    bool wants_page = was_small && !bin_suits_small_blocks(heap, bin);
    lock_acquire(&heap->lock);
    bool stays = old && !bin_put_away(heap, bin, old);
    struct descriptor *bucket = stays || wants_page ? NULL : descriptor_pop(&bin->non_full);
    if (bucket)
        STORE(bucket->watch, WATCH_NEVER);
    lock_release(&heap->lock);
    if (stays)
        return old;
    if (!bucket) {
        heap_note_last_growth(heap);
        enum small_blocks small = wants_page                        ? SMALL_BLOCKS_NONE
                                  : bin->fills < SMALL_BLOCKS_FIRST ? SMALL_BLOCKS_ANY
                                                                    : SMALL_BLOCKS_USED;
        bucket = pool_lend(bin->pool, heap->owner, small);
    }
    if (bucket)
        bin_hold(heap, bin, bucket);
    return bucket;
}

struct descriptor *bin_refill(struct heap *heap, struct bin *bin)
{
    struct descriptor *bucket = bin_wake(heap, bin);
    if (bucket && (LOAD(*bucket_cursor(bucket)) || LOAD(bucket->bump) < bucket->bump_limit))
        return bucket;
    if (bucket && descriptor_kind(bucket) == KIND_ONCE_BUCKET) {
        lock_acquire(&heap->lock);
        bin_release_current(bin);
        lock_release(&heap->lock);
        return NULL;
    }
    if (bucket && bucket_find_room(bucket, LOAD(bucket->bump) / CROWDED_SHARE + 1))
        return bucket;
    while ((bucket = bin_change(heap, bin, bucket)) && !bucket_find_room(bucket, 1))
        continue;
    return bucket;
}

struct descriptor *bin_refill_once(struct heap *heap, struct bin *bin)
{
    heap_note_last_growth(heap);
    struct descriptor *bucket = once_open(bin->pool, bin->fills == FILLS_TO_POPULATE);
    if (bucket) {
        bin_hold(heap, bin, bucket);
        STORE(bucket->dirty, 0); /* its pages are counted as they die */
    }
    return bucket;
}
