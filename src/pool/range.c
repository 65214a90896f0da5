#include "pool/range.h"

#include "pool/hot_queue.h"
#include "space/purge_queue.h"
#include "space/space.h"

#include <string.h>

/* Below this, copying is cheaper than moving pages. */
#define MOVE_MIN (128 * KIB)

/* Moves that may stand at one time. Each adds up to two mappings, of the 65,530 allowed. */
#define MOVES_MAX 2048

/* A long copy purges behind itself in these steps, so that it does not double the peak. */
#define COPY_STEP (4 * MIB)

/* Shrinking by less than this keeps the pages. */
#define SHRINK_MIN (64 * KIB)

static _Atomic uint32_t standing_moves;

static void set_extent(struct descriptor *range, size_t size)
{
    size_t extent = align_up(max_size(size, 1), SMALL_PAGE);
    STORE(range->range.extent, extent);
    STORE(range->dirty, max_size(LOAD(range->dirty), extent));
}

static void *issue(struct descriptor *range, size_t size)
{
    range->range.was_cold = LOAD(range->dirty) == 0;
    set_extent(range, size);
    STORE(range->used, 1);
    PUBLISH(range->kind, KIND_RANGE);
    return descriptor_start(range);
}

void *range_allocate(struct pool *pool, size_t size, size_t alignment, bool zero)
{
    struct descriptor *range = hot_queue_take(pool, size, alignment);
    if (!range)
        return NULL;
    /* A cold range is not known to be zero: its purge may have failed, or a stale pointer may have
     * written to it since. */
    if (zero && descriptor_kind(range) != KIND_NONE) {
        size_t extent = align_up(size, SMALL_PAGE);
        size_t resident = min_size(LOAD(range->dirty), extent);
        memset(descriptor_start(range), 0, resident);
        vm_zero(descriptor_start(range) + resident, extent - resident);
    }
    return issue(range, size);
}

void *range_allocate_once(uint32_t site, size_t capacity, size_t size, size_t alignment)
{
    size_t blocks = align_up(max_size(capacity, 1), BLOCK_SIZE) / BLOCK_SIZE;
    struct descriptor *range =
        vm_would_grant(size + alignment) ? space_carve(blocks, alignment) : NULL;
    if (!range)
        return NULL;
    hot_queue_make_way(size);
    STORE(range->site, site);
    return issue(range, size);
}

bool range_free(struct descriptor *range)
{
    if (atomic_exchange(&range->used, 0) == 0)
        return false;
    if (!range->pool || LOAD(range->dirty) == 0)
        range_renew(range);
    if (range->pool)
        hot_queue_put(range);
    else
        purge_queue_add_run(range);
    return true;
}

void range_resize(struct descriptor *range, size_t size)
{
    bool shrinks = size < LOAD(range->range.extent);
    set_extent(range, size);
    size_t extent = LOAD(range->range.extent);
    size_t spare = LOAD(range->dirty) - extent;
    if (shrinks && spare >= max_size(SHRINK_MIN, extent) &&
        vm_purge(descriptor_start(range) + extent, spare))
        STORE(range->dirty, extent);
}

void range_copy_and_purge(char *target, char *source, size_t size)
{
    for (size_t done = 0; done < size; done += COPY_STEP) {
        size_t step = min_size(size - done, COPY_STEP);
        vm_populate(target + done, step);
        memcpy(target + done, source + done, step);
        vm_zero(source + done, step); /* the caller counts it as purged, and will not scrub it */
    }
}

/* Moves as long a first piece as it can. Returns its size, which is zero if it gave up. */
static size_t move_piece(char *target, char *source, size_t size, bool *lost)
{
    for (; size >= MOVE_MIN && LOAD(standing_moves) < MOVES_MAX;
         size = power_of_two_above(size) / 2) {
        enum vm_move_result result = vm_move(target, source, size);
        *lost = result == VM_LOST;
        if (result != VM_SPLIT)
            return result == VM_MOVED ? size : 0;
    }
    return 0;
}

bool range_transfer(struct descriptor *target, struct descriptor *source, size_t size)
{
    char *to = descriptor_start(target);
    char *from = descriptor_start(source);
    if (!target->range.was_cold || size < MOVE_MIN || vm_page_size > BLOCK_SIZE) {
        memcpy(to, from, size);
        return true;
    }
    size = align_up(size, vm_page_size);

    /* Earlier moves leave the source in several mappings, mostly parted at powers of two. */
    for (size_t done = 0, piece; done < size; done += piece) {
        bool lost = false;
        piece = move_piece(to + done, from + done, size - done, &lost);
        if (lost) {
            memcpy(from, to, done);
            return false;
        }
        if (piece) {
            target->range.moves++;
            TALLY(standing_moves, 1);
        } else {
            piece = min_size(size - done, max_size(done, MOVE_MIN));
            range_copy_and_purge(to + done, from + done, piece);
        }
    }
    if (LOAD(source->dirty) <= size)
        STORE(source->dirty, 0);
    return true;
}

void range_renew(struct descriptor *run)
{
    if (descriptor_kind(run) != KIND_RANGE || run->range.moves == 0)
        return;
    vm_renew(descriptor_start(run), descriptor_size(run));
    TALLY(standing_moves, -run->range.moves);
    run->range.moves = 0;
}
