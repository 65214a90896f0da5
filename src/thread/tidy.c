#include "thread/tidy.h"

#include "os/clock.h"
#include "pool/hot_queue.h"
#include "pool/runs.h"
#include "thread/bin.h"

/* The growth between two tidyings: at least this, and enough to pay for looking at each bin. */
#define GROWTH_MIN (256 * KIB)
#define GROWTH_PER_BIN KIB

/* What is left of a one-time bucket that is given back is lost, so that happens less often. */
#define ONE_TIME_INTERVAL 8

/* A heap of this size has nothing to give back that is worth the pages of the clock. */
#define UNTIDY_MAX MIB

/* Other heaps are looked at after this much growth, and this many at a time. */
#define GROWTH_PER_LOOK (32 * KIB)
#define HEAPS_SEEN 64

static bool bucket_is_empty(struct descriptor *bucket, bool with_one_time)
{
    if (descriptor_kind(bucket) == KIND_RANGE)
        return true;
    if (descriptor_kind(bucket) == KIND_BUCKET) /* a small block has no page to give back */
        return !descriptor_is_small(bucket) &&
               LOAD(bucket->used) == state_pending(LOAD(bucket->state));
    return with_one_time &&
           bitmap_count(bucket->free_slots, LOAD(bucket->bump)) == LOAD(bucket->bump);
}

static NOINLINE void heap_release_empty(struct heap *heap)
{
    heap->fresh_bytes = 0;
    bool with_one_time = ++heap->tidyings % ONE_TIME_INTERVAL == 0;
    lock_acquire(&heap->lock);
    for (uint32_t i = 0; i < heap->bin_capacity; i++) {
        struct descriptor *bucket = LOAD(heap->bins[i].bucket);
        if (bucket && bucket_is_empty(bucket, with_one_time))
            bin_release_current(&heap->bins[i]);
    }
    lock_release(&heap->lock);
}

static void heap_reclaim(struct heap *heap)
{
    lock_acquire(&heap->lock);
    if (!heap->has_thread)
        bins_release_locked(heap);
    for (uint32_t i = 0; heap->has_thread && i < heap->bin_capacity; i++) {
        struct descriptor *run = ACQUIRE(heap->bins[i].bucket);
        if (run && run_unpark(heap, run, 0))
            bin_release_current(&heap->bins[i]);
    }
    lock_release(&heap->lock);
}

/* A heap is idle if it has served no request since it was last looked at. */
static void heaps_reclaim_idle(const struct heap *own)
{
    static _Atomic uint32_t next;
    uint32_t count = heaps_count();
    uint32_t seen = (uint32_t)min_size(count, HEAPS_SEEN);
    for (uint32_t number = TALLY(next, seen); seen > 0; seen--, number++) {
        struct heap *heap = heap_numbered(number % count);
        uint64_t requests = heap_requests(heap);
        if (heap != own && atomic_exchange(&heap->seen_at, requests) == requests &&
            atomic_exchange(&heap->reclaimed_at, requests) != requests)
            heap_reclaim(heap);
    }
}

void heap_note_growth(struct heap *heap, size_t bytes)
{
    size_t before = heap->fresh_bytes;
    heap->fresh_bytes += bytes;
    if (process_is_threaded() && before / GROWTH_PER_LOOK != heap->fresh_bytes / GROWTH_PER_LOOK)
        heaps_reclaim_idle(heap);
    if (heap->fresh_bytes >= max_size(GROWTH_MIN, heap->bin_count * GROWTH_PER_BIN))
        heap_release_empty(heap);
}

void heap_note_time(struct heap *heap)
{
    if (LOAD(space.carved) < UNTIDY_MAX)
        return;
    uint32_t now = clock_milliseconds();
    if (LIKELY(now - heap->tidied_at < HOT_MILLISECONDS / 8))
        return;
    if (heap->tidied_at)
        heap_release_empty(heap);
    heaps_reclaim_idle(heap);
    heap->tidied_at = now;
    pools_expire();
}

void heaps_reclaim(void)
{
    if (this_thread.heap)
        bins_release(this_thread.heap);
    for (uint32_t number = 0; number < heaps_count(); number++)
        heap_reclaim(heap_numbered(number));
}
