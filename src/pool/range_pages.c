#include "pool/range_pages.h"

#include "space/space.h"

#include <string.h>

/* Below this, copying is cheaper than moving pages. */
#define MOVE_MIN (128 * KIB)

/* Splits that may stand at one time. Each adds a mapping, of the 65,530 allowed. */
#define SPLITS_MAX 4096

/* A long copy purges behind itself in these steps, so that it does not double the peak. */
#define COPY_STEP (4 * MIB)

/* Clearing a page costs an eighth of purging it and faulting it in again. */
#define SAMPLES 8
#define SAMPLES_FOR_DENSE 2

/* A sample of an untouched page costs a fault, so a sparse pool is looked at only this often. */
#define SPARSE_CHECK_INTERVAL 16

#define ALTERATIONS_KEPT 64

static _Atomic uint32_t standing_splits;

static _Atomic uint32_t alterations;
static _Atomic(const char *) altered[ALTERATIONS_KEPT]; /* the latest */

/* The program may have left it protected, by a system call of its own. */
static bool page_is_written(const char *page)
{
    return word_is_readable((uintptr_t)page) &&
           (*page || memcmp(page, page + 1, SMALL_PAGE - 1) != 0);
}

bool range_seems_dense(const struct descriptor *range)
{
    struct pool *pool = range->pool;
    uint8_t sparse = LOAD(pool->sparse_ranges);
    if (sparse >= SPARSE_RANGES_MIN && sparse < SPARSE_RANGES_MIN + SPARSE_CHECK_INTERVAL) {
        STORE(pool->sparse_ranges, sparse + 1);
        return false;
    }
    size_t pages = LOAD(range->dirty) / SMALL_PAGE;
    unsigned written = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        size_t page = 1 + (pages - min_size(pages, 2)) * (2 * i + 1) / SAMPLES / 2;
        written += page < pages && page_is_written(descriptor_start(range) + page * SMALL_PAGE);
    }
    STORE(pool->sparse_ranges,
          written >= SAMPLES_FOR_DENSE ? 0 : (uint8_t)min_size(sparse + 1, SPARSE_RANGES_MIN));
    STORE(pool->is_dense, written >= SAMPLES_FOR_DENSE);
    STORE(pool->is_filled, written == SAMPLES);
    return written >= SAMPLES_FOR_DENSE;
}

static bool may_split(const struct descriptor *range)
{
    return range->range.split_count + 2 <= RANGE_SPLITS_MAX && LOAD(standing_splits) < SPLITS_MAX &&
           vm_page_size <= BLOCK_SIZE && descriptor_size(range) / SMALL_PAGE <= UINT32_MAX;
}

static void note_split(struct descriptor *range, size_t offset)
{
    for (size_t i = 0; i < range->range.split_count; i++)
        if (range->range.splits[i] == offset / SMALL_PAGE)
            return;
    size_t count = range->range.split_count; /* once: the program's threads may race to split */
    if (count == RANGE_SPLITS_MAX)
        return;
    range->range.splits[count] = (uint32_t)(offset / SMALL_PAGE);
    range->range.split_count = (uint8_t)(count + 1);
    TALLY(standing_splits, 1);
}

/* The start of the piece of a range, in one mapping, that ends at the offset `end`. */
static size_t piece_start(const struct descriptor *range, size_t end)
{
    size_t start = 0;
    for (size_t i = 0; i < range->range.split_count; i++)
        if (range->range.splits[i] * SMALL_PAGE < end)
            start = max_size(start, range->range.splits[i] * SMALL_PAGE);
    return start;
}

static bool piece_can_move(const struct descriptor *target, char *pages, size_t size)
{
    return size >= MOVE_MIN && may_split(target) && vm_can_move(pages, size);
}

/* `to` counts from the start of the target's run. */
static enum vm_move_result move_piece(struct descriptor *target, size_t to, char *pages,
                                      size_t size)
{
    enum vm_move_result result = vm_move(descriptor_start(target) + to, pages, size);
    if (result == VM_MOVED) {
        note_split(target, to);
        note_split(target, to + size);
    } else if (result == VM_LOST) {
        STORE(space.has_holes, true);
    }
    return result;
}

bool range_allow_huge_pages(struct descriptor *range)
{
    if (!may_split(range) || LOAD(standing_splits) >= SPLITS_MAX / 2)
        return true;
    note_split(range, 0);
    note_split(range, descriptor_size(range));
    bool is_mapped = vm_allow_huge_pages(descriptor_start(range), descriptor_size(range));
    if (!is_mapped)
        STORE(space.has_holes, true);
    return is_mapped;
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

static bool range_is_altered(const struct descriptor *range)
{
    uint32_t count = ACQUIRE(alterations);
    for (uint32_t next = range->range.alterations; next != count; next++) {
        const char *address = ACQUIRE(altered[next % ALTERATIONS_KEPT]);
        if ((size_t)(address - descriptor_start(range)) < descriptor_size(range) ||
            ACQUIRE(alterations) - next > ALTERATIONS_KEPT)
            return true;
    }
    return false;
}

bool range_transfer(struct descriptor *target, struct descriptor *source, size_t size)
{
    char *to = target->start;
    char *from = source->start;
    bool can_move = to == descriptor_start(target) && from == descriptor_start(source) &&
                    !range_is_altered(source);
    if (!target->range.was_cold || size < (can_move ? MOVE_MIN : COPY_STEP) ||
        vm_page_size > BLOCK_SIZE) {
        memcpy(to, from, size);
        return true;
    }
    size = can_move ? align_up(size, vm_page_size) : size;
    for (size_t end = size, start; end > 0; end = start) {
        start = can_move ? piece_start(source, end) : 0;
        enum vm_move_result result = can_move && piece_can_move(target, from + start, end - start)
                                         ? move_piece(target, start, from + start, end - start)
                                         : VM_IMMOVABLE;
        if (result == VM_LOST) {
            memcpy(from + end, to + end, size - end);
            return false;
        }
        if (result != VM_MOVED)
            range_copy_and_purge(to + start, from + start, end - start);
    }
    if ((can_move && LOAD(source->dirty) <= size) ||
        vm_purge(descriptor_start(source), descriptor_size(source)))
        STORE(source->dirty, 0);
    return true;
}

bool range_wants_pages(const struct descriptor *range, size_t end)
{
    return end >= LOAD(range->dirty) + MOVE_MIN && may_split(range) && vm_page_size == SMALL_PAGE;
}

enum vm_move_result range_give_pages(struct descriptor *source, struct descriptor *target,
                                     size_t end)
{
    enum vm_move_result result = VM_IMMOVABLE;
    while (range_wants_pages(target, end) && LOAD(source->dirty) >= MOVE_MIN) {
        size_t have = LOAD(source->dirty);
        size_t size = min_size(have - piece_start(source, have), end - LOAD(target->dirty));
        char *pages = descriptor_start(source) + have - size;
        if (size < MOVE_MIN) { /* a crumb between two splits */
            if (!vm_purge(pages, size))
                break;
        } else {
            /* The piece is one mapping, so any page of it shows whether all can be written. */
            size_t to_populate = LOAD(source->pool->is_filled) ? SMALL_PAGE : size;
            if (!piece_can_move(target, pages, size) || !vm_populate_checked(pages, to_populate))
                break;
            /* Not for a moment may a stale pointer into the target see another site's bytes. */
            memset(pages, 0, size);
            result = move_piece(target, LOAD(target->dirty), pages, size);
            if (result != VM_MOVED)
                break;
            STORE(target->dirty, LOAD(target->dirty) + size);
        }
        STORE(source->dirty, have - size);
    }
    return result;
}

static void renew(struct descriptor *range)
{
    vm_renew(descriptor_start(range), descriptor_size(range));
    TALLY(standing_splits, -(uint32_t)range->range.split_count);
    range->range.split_count = 0;
}

void range_renew(struct descriptor *run)
{
    if (descriptor_kind(run) == KIND_RANGE && run->range.split_count > 0)
        renew(run);
}

void ranges_note_alteration(const void *address)
{
    if (!space_contains(address))
        return;
    const struct descriptor *block = descriptor_at(address);
    enum kind kind = descriptor_kind(block - LOAD(block->back));
    if (kind != KIND_BUCKET && kind != KIND_ONCE_BUCKET)
        PUBLISH(altered[atomic_fetch_add(&alterations, 1) % ALTERATIONS_KEPT], address);
}

void ranges_note_split(const char *start, size_t size)
{
    struct descriptor *range = space_contains(start) ? descriptor_at(start) : NULL;
    if (!range || descriptor_kind(range) != KIND_RANGE || !LOAD(range->used) || !may_split(range))
        return;
    size_t offset = (size_t)(start - descriptor_start(range));
    note_split(range, offset);
    note_split(range,
               align_up(offset + min_size(size, descriptor_size(range) - offset), SMALL_PAGE));
}

void range_watch_alterations(struct descriptor *range)
{
    range->range.alterations = LOAD(alterations);
}

void range_undo_alterations(struct descriptor *range)
{
    if (LIKELY(!range_is_altered(range)) || vm_page_size > BLOCK_SIZE)
        return;
    renew(range);
    STORE(range->dirty, 0);
}
