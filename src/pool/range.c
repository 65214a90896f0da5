#include "pool/range.h"

#include "base/needs.h"
#include "pool/budget.h"
#include "pool/hot_queue.h"
#include "pool/range_pages.h"
#include "pool/runs.h"
#include "space/purge_queue.h"
#include "space/space.h"

#include <string.h>

/* An object of this size holds a huge page wherever it lies. */
#define HUGE_MIN (2 * TABLE_SPAN)

/* Between these, whether to clear a range or to purge it depends on how it was used. A smaller one
 * is cleared for the price of a purge, and a larger one is worth a purge in any case. */
#define CLEAR_ALWAYS_MAX (64 * KIB)
#define CLEAR_MAX (32 * MIB)

/* Faulting pages in with one call saves a third. Up to this size, a wrong guess costs little. */
#define POPULATE_MAX MIB

/* Shrinking keeps the pages that it leaves only if they are less than this share. */
#define SPARE_SHARE 8

static size_t offset_of(const struct descriptor *range)
{
    return (size_t)(range->start - descriptor_start(range));
}

size_t range_capacity(const struct descriptor *range)
{
    return descriptor_size(range) - offset_of(range);
}

/* Returns the bytes from the start of the run to the end of the object's last page. */
static size_t set_extent(struct descriptor *range, size_t size)
{
    size_t end = align_up(offset_of(range) + max_size(size, 1), SMALL_PAGE);
    STORE(range->range.extent, end - offset_of(range));
    STORE(range->dirty, max_size(LOAD(range->dirty), end));
    return end;
}

/* The offset follows from the address alone, so it outlasts the descriptor. Multiples of the golden
 * ratio scatter neighbours of any length. */
static size_t stagger_of(const struct descriptor *range)
{
    uint32_t fraction = (uint32_t)(range - space.descriptors) * 0x9e3779b9;
    return ((uint64_t)fraction * (RANGE_STAGGER / CACHE_LINE) >> 32) * CACHE_LINE;
}

/* Sets up a run that has no pages. Returns false if its addresses were lost. */
static bool range_open(struct descriptor *range, size_t size, size_t alignment)
{
    range->start += alignment <= CACHE_LINE ? stagger_of(range) : 0;
    PUBLISH(range->kind, KIND_RANGE);
    bool is_sparse = range->pool && pool_is_sparse(range->pool);
    return size < HUGE_MIN || is_sparse || range_allow_huge_pages(range);
}

static void *issue(struct descriptor *range, size_t size, bool was_cold)
{
    range->range.was_cold = was_cold;
    range_watch_alterations(range);
    set_extent(range, size);
    PUBLISH(range->used, 1);
    return range->start;
}

/* What lies beyond `dirty` is not known to be zero: its purge may have failed, or a stale pointer
 * may have written to it since. */
static void clear(struct descriptor *range, size_t size)
{
    char *start = descriptor_start(range);
    size_t end = align_up(offset_of(range) + size, SMALL_PAGE);
    size_t resident = min_size(LOAD(range->dirty), end);
    if (size > CLEAR_ALWAYS_MAX && resident && (size > CLEAR_MAX || !range_seems_dense(range)))
        resident = 0;
    memset(start, 0, resident);
    if (resident < end)
        vm_zero(start + resident, end - resident);
}

/* Gives a range what pages can be had for an object of `size`. Returns false if its addresses were
 * lost. */
static bool range_make_way(struct descriptor *range, size_t size, bool takes_pages, bool was_purged)
{
    size_t end = align_up(offset_of(range) + size, SMALL_PAGE);
    if (!takes_pages || !range_wants_pages(range, end))
        pools_make_way(0);
    else if (!pools_make_way_for(range, end))
        return false;
    if (was_purged && (takes_pages || size <= CLEAR_MAX))
        hot_queue_note_refault(range->pool, end - LOAD(range->dirty));
    size_t missing = end - LOAD(range->dirty);
    if (LOAD(range->pool->is_filled) && missing > 0 && missing <= POPULATE_MAX)
        vm_populate(descriptor_start(range) + end - missing, missing);
    return true;
}

/* What an object grows into is often left untouched, and so is a very large one. */
static bool pool_will_use_pages(const struct pool *pool, size_t size, bool grows)
{
    if (LOAD(pool->is_dense))
        return !grows || LOAD(pool->is_filled);
    return size <= CLEAR_MAX && !pool_is_sparse(pool);
}

void *range_reuse(struct descriptor *range, size_t size, bool zero)
{
    if (zero)
        clear(range, size);
    return issue(range, size, false);
}

void *range_allocate(struct pool *pool, size_t size, bool zero, size_t brought)
{
    bool was_purged;
    lock_acquire(pool_lock(pool));
    bool is_fresh = !pool->hot.first && !pool->cold.first;
    struct descriptor *range = pool_take_run(pool, size, SMALL_BLOCKS_NONE, &was_purged);
    lock_release(pool_lock(pool));
    if (!range ||
        (descriptor_kind(range) == KIND_NONE && !range_open(range, size, pool_alignment(pool))))
        return NULL;
    if (zero && !is_fresh)
        clear(range, size);
    if (LOAD(range->dirty) >= size)
        return issue(range, size, false);
    bool awaits_move = brought && LOAD(range->dirty) == 0;
    if (awaits_move)
        STORE(range->dirty, align_up(offset_of(range) + brought, SMALL_PAGE));
    bool was_cold = awaits_move || LOAD(range->dirty) == 0;
    bool takes_pages = pool_will_use_pages(pool, size, brought);
    return range_make_way(range, size, takes_pages, was_purged) ? issue(range, size, was_cold)
                                                                : NULL;
}

void *range_allocate_once(uint32_t site, struct shape capacity, size_t size)
{
    size_t before = LOAD(space.carved);
    struct descriptor *range =
        space_carve_for(size, range_blocks_for(capacity), capacity.alignment);
    if (!range)
        return NULL;
    /* With the collector, padding is vacant. */
    size_t padding = needs.collector ? 0 : (size_t)(descriptor_start(range) - space.base) - before;
    budget_charge(true, descriptor_size(range) + min_size(padding, capacity.alignment));
    pools_make_way(size);
    STORE(range->site, site);
    return range_open(range, size, capacity.alignment) ? issue(range, size, true) : NULL;
}

bool range_end(struct descriptor *range)
{
    if (process_is_threaded())
        return atomic_exchange(&range->used, 0);
    bool was_live = LOAD(range->used);
    STORE(range->used, 0);
    return was_live;
}

void range_return(struct descriptor *range)
{
    struct pool *pool = range->pool;
    if (pool) {
        lock_acquire(pool_lock(pool));
        pool_return_run(pool, range);
    } else {
        range_renew(range);
        purge_queue_add_run(range);
    }
}

void range_resize(struct descriptor *range, size_t size)
{
    size_t old_extent = LOAD(range->range.extent);
    size_t end = set_extent(range, size);
    size_t spare = LOAD(range->dirty) - end;
    if (LOAD(range->range.extent) < old_extent && spare > end / SPARE_SHARE &&
        vm_purge(descriptor_start(range) + end, spare))
        STORE(range->dirty, end);
}
