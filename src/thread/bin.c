#include "thread/bin.h"

#include "pool/hot_queue.h"
#include "pool/once.h"
#include "pool/shared.h"
#include "space/meta.h"
#include "thread/fast.h"
#include "thread/release.h"

#define FIRST_BINS 32

/* The growth between two sweeps: at least this, and enough to pay for looking at each bin. */
#define SWEEP_BYTES (256 * KIB)
#define SWEEP_BYTES_PER_BIN KIB
#define RARE_SWEEP_BYTES_PER_BIN (8 * KIB)

/* A thread that has asked this much of a pool will fill its next bucket too. */
#define DEMAND_POPULATE (DEMAND_BUSY + 4 * BLOCK_SIZE)

/* The word of a one-time bucket, whose freed slots are never taken. */
static _Atomic uint64_t no_slots;

/* The bucket of a bin that has none. The fast path finds it dry. */
static struct descriptor no_bucket;

static struct bin *bins_begin(const struct heap *heap)
{
    return (struct bin *)heap->bins;
}

static struct bin *bins_end(const struct heap *heap)
{
    return heap->bins ? (struct bin *)(heap->bins + heap->bin_mask) + 1 : NULL;
}

/* The unused bin where a new key goes. */
static struct bin *bin_place(const struct heap *heap, uint32_t key)
{
    struct bin *bin = bin_at(heap, hash_word(key));
    while (bin->key)
        bin = bin_after(heap, bin);
    return bin;
}

static struct descriptor *bin_let_go(struct bin *bin)
{
    struct descriptor *bucket = bin_bucket(bin);
    if (bucket && descriptor_kind(bucket) == KIND_ONCE_BUCKET)
        bin->slot_size = 0; /* the policy must be asked for the next */
    bin->bucket = &no_bucket;
    bin->word = &no_slots;
    bin->bump_limit = 0;
    bin->start = NULL;
    return bucket;
}

static bool bins_resize(struct heap *heap, size_t capacity)
{
    char *bins = meta_allocate(capacity * sizeof(struct bin));
    if (!bins)
        return false;
    struct bin *old = bins_begin(heap);
    struct bin *old_end = bins_end(heap);
    lock_acquire(&heap->lock);
    heap->bins = bins;
    heap->bin_mask = (capacity - 1) * sizeof(struct bin);
    for (const struct bin *bin = old; bin != old_end; bin++)
        if (bin->key)
            *bin_place(heap, bin->key) = *bin;
    lock_release(&heap->lock);
    meta_free(old);
    return true;
}

bool bins_create(struct heap *heap)
{
    return bins_resize(heap, FIRST_BINS);
}

struct bin *bin_for_key(struct heap *heap, uint32_t key)
{
    struct bin *bin = bin_find(heap, key);
    if (bin)
        return bin;
    size_t capacity = (size_t)(bins_end(heap) - bins_begin(heap));
    if (heap->bin_count >= capacity / 2 && !bins_resize(heap, capacity * 2))
        return NULL;
    bin = bin_place(heap, key);
    lock_acquire(&heap->lock);
    bin->key = key;
    lock_release(&heap->lock);
    bin_let_go(bin);
    heap->bin_count++;
    return bin;
}

struct bin *bin_of_pool(const struct heap *heap, const struct pool *pool)
{
    struct bin *bin = bin_find(heap, site_key_of(pool->site, 0) + pool->size_class);
    return bin && bin->pool == pool ? bin : NULL;
}

static void bin_point_at_word(struct bin *bin, unsigned word)
{
    bin->word = &bin->bucket->free_slots[word];
    bin->word_start = bin->start + (size_t)word * WORD_BITS * bin->slot_size;
}

static void bin_hold(struct heap *heap, struct bin *bin, struct descriptor *bucket)
{
    bin->bucket = bucket;
    bin->start = descriptor_start(bucket);
    bin->slot_size = bucket->slot_size;
    bin->bump_limit = 0;
    bin_point_at_word(bin, 0);
    if (LOAD(bucket->dirty) || LOAD(bucket->bump))
        return;

    size_t bytes = bucket_bytes_below(bucket, bucket->slots);
    if (bin->demand < DEMAND_POPULATE) {
        bin->demand += (uint32_t)bytes;
    } else if (bucket->slot_size <= SMALL_PAGE) { /* larger objects may stay partly untouched */
        vm_populate(bin->start, bytes);
        STORE(bucket->dirty, descriptor_kind(bucket) == KIND_BUCKET ? bytes : 0);
    }
    heap->fresh_bytes += bytes;
}

/* This and the next need the heap locked. */
static void bin_release_current(struct bin *bin)
{
    struct descriptor *bucket = bin_let_go(bin);
    if (bucket && descriptor_kind(bucket) == KIND_BUCKET)
        pool_take_back(bucket);
    else if (bucket)
        once_close(bucket);
}

static void list_release(struct list *list)
{
    for (struct descriptor *bucket; (bucket = descriptor_first(list));) {
        list_remove(list, &bucket->link);
        pool_take_back(bucket);
    }
}

void bins_release(struct heap *heap)
{
    lock_acquire(&heap->lock);
    list_release(&heap->crowded);
    for (struct bin *bin = bins_begin(heap); bin != bins_end(heap); bin++) {
        if (!bin->key)
            continue;
        bin_release_current(bin);
        list_release(&bin->non_full);
    }
    lock_release(&heap->lock);
}

void bins_destroy(struct heap *heap)
{
    bins_release(heap);
    for (struct bin *bin = bins_begin(heap); bin != bins_end(heap); bin++)
        if (bin->pool && heap_settings.private_pools)
            pool_retire(bin->pool);
    /* Others look at the bins only for a bucket that the heap owns. */
    meta_free(heap->bins);
    heap->bins = NULL;
    heap->bin_count = 0;
}

void bin_set_pool(struct heap *heap, struct bin *bin, struct pool *pool)
{
    struct pool *old = bin->pool;
    lock_acquire(&heap->lock);
    bin_release_current(bin);
    list_release(&bin->non_full);
    bin->pool = pool;
    bin->slot_size = 0;
    lock_release(&heap->lock);
    if (old && heap_settings.private_pools)
        pool_retire(old);
}

static bool bucket_is_empty(struct descriptor *bucket)
{
    if (descriptor_kind(bucket) == KIND_BUCKET)
        return LOAD(bucket->used) == state_pending(LOAD(bucket->state));
    return bitmap_count(bucket->free_slots, LOAD(bucket->bump)) == LOAD(bucket->bump);
}

/* A bin that keeps coming back pays a purge and a fault each time, so it is left alone for longer
 * and longer. */
static void bin_sweep(struct bin *bin)
{
    static const uint8_t backoffs[] = {2, 8, 32};
    if (bin->backoff > 0) {
        bin->backoff--;
    } else if (bucket_is_empty(bin->bucket)) {
        bin_release_current(bin);
        bin->demand = DEMAND_BUSY;
        bin->backoff = bin->slot_size <= SMALL_PAGE ? backoffs[bin->sweeps] : 0;
        bin->sweeps += bin->sweeps + 1U < COUNT_OF(backoffs);
    }
}

void bins_note_growth(struct heap *heap, size_t bytes)
{
    heap->fresh_bytes += bytes;
    size_t per_bin = heap_settings.sweep_rarely ? RARE_SWEEP_BYTES_PER_BIN : SWEEP_BYTES_PER_BIN;
    if (heap->fresh_bytes < max_size(SWEEP_BYTES, heap->bin_count * per_bin))
        return;
    heap->fresh_bytes = 0;
    lock_acquire(&heap->lock);
    for (struct bin *bin = bins_begin(heap); bin != bins_end(heap); bin++)
        if (bin_bucket(bin))
            bin_sweep(bin);
    lock_release(&heap->lock);
}

/* Finds room in the current bucket: among its freed slots if there are `wanted` of them, else by
 * bumping on to the end of a page. */
static bool bin_find_room(struct bin *bin, int32_t wanted)
{
    struct descriptor *bucket = bin->bucket;
    bucket_merge(bucket);
    uint32_t bump = LOAD(bucket->bump);
    if ((int32_t)bump - LOAD(bucket->used) >= wanted) {
        int word = bucket_find_word(bucket, (unsigned)(bin->word - bucket->free_slots));
        if (word >= 0) {
            bin_point_at_word(bin, (unsigned)word);
            return true;
        }
    }
    if (bump == bucket->slots)
        return false;
    uint32_t resident =
        (uint32_t)max_size(bucket_bytes_below(bucket, bump + 1), LOAD(bucket->dirty));
    bin->bump_limit = (uint16_t)min_size(resident / bucket->slot_size, bucket->slots);
    return true;
}

/* Puts away a current bucket that has too little room, unless it has just gained some. */
static void bin_put_away(struct heap *heap, struct bin *bin)
{
    struct descriptor *bucket = bin->bucket;
    lock_acquire(&heap->lock);
    if (LOAD(bucket->used) < bucket->slots) {
        list_append(&heap->crowded, &bucket->link);
        atomic_store(&bucket->watch, bucket_crowded_above(bucket));
        bin_let_go(bin);
        heap_review_locked(heap, bucket); /* remote frees up to now did not see the watch */
    } else if (bucket_try_publish(bucket, state_of(OWNER_FULL, bucket_worthwhile(bucket)))) {
        bin_let_go(bin);
    }
    lock_release(&heap->lock);
}

static struct descriptor *bin_next_bucket(struct heap *heap, struct bin *bin)
{
    lock_acquire(&heap->lock);
    struct descriptor *bucket = descriptor_first(&bin->non_full);
    if (bucket) {
        list_remove(&bin->non_full, &bucket->link);
        STORE(bucket->watch, WATCH_NEVER);
    }
    lock_release(&heap->lock);
    if (bucket)
        return bucket;
    bins_note_growth(heap, 0);
    return pool_lend(bin->pool, heap->owner);
}

bool bin_refill(struct heap *heap, struct bin *bin)
{
    if (bin->word == &no_slots && bin_bucket(bin)) {
        if (LOAD(bin->bucket->bump) < bin->bump_limit)
            return true;
        once_close(bin_let_go(bin));
        return false;
    }
    int32_t wanted = (int32_t)LOAD(bin->bucket->bump) / CROWDED_SHARE + 1;
    for (;;) {
        if (!bin_bucket(bin)) {
            struct descriptor *bucket = bin_next_bucket(heap, bin);
            if (!bucket)
                return false;
            bin_hold(heap, bin, bucket);
        }
        if (bin_find_room(bin, wanted))
            return true;
        bin_put_away(heap, bin);
        wanted = 1;
    }
}

bool bin_refill_once(struct heap *heap, struct bin *bin)
{
    bins_note_growth(heap, 0);
    struct descriptor *bucket = once_open(bin->pool->site, bin->pool->slot_size);
    if (!bucket)
        return false;
    bin_hold(heap, bin, bucket);
    bin->word = &no_slots;
    bin->bump_limit = bucket->slots;
    return true;
}
