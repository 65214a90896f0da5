#include "pool/range_pages.h"

#include "os/signal_calls.h"
#include "space/space.h"

#include <string.h>

/* Below this, copying is cheaper than moving pages. */
#define MOVE_MIN (128 * KIB)

/* Splits that may stand at one time. Each adds up to two mappings, of the 65,530 allowed. */
#define SPLITS_MAX 2048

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
    if (!LOAD(pool->is_dense) && TALLY(pool->density_checks, 1) % SPARSE_CHECK_INTERVAL != 0)
        return false;
    size_t pages = LOAD(range->dirty) / SMALL_PAGE;
    unsigned written = 0;
    for (size_t i = 0; i < SAMPLES && written < SAMPLES_FOR_DENSE; i++) {
        size_t page = pages * (2 * i + 1) / SAMPLES / 2;
        written += page > 0 && page_is_written(descriptor_start(range) + page * SMALL_PAGE);
    }
    STORE(pool->is_dense, written == SAMPLES_FOR_DENSE);
    return written == SAMPLES_FOR_DENSE;
}

static void note_split(struct descriptor *range)
{
    range->range.splits++;
    TALLY(standing_splits, 1);
}

bool range_allow_huge_pages(struct descriptor *range)
{
    if (LOAD(standing_splits) >= SPLITS_MAX / 2 || vm_page_size > BLOCK_SIZE)
        return true;
    note_split(range);
    return vm_allow_huge_pages(descriptor_start(range), descriptor_size(range));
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
    for (; size >= MOVE_MIN && LOAD(standing_splits) < SPLITS_MAX;
         size = power_of_two_above(size) / 2) {
        enum vm_move_result result = vm_move(target, source, size);
        *lost = result == VM_LOST;
        if (result != VM_SPLIT)
            return result == VM_MOVED ? size : 0;
    }
    return 0;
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
    bool are_pages = is_aligned((uintptr_t)to | (uintptr_t)from, vm_page_size);
    if (!target->range.was_cold || size < MOVE_MIN || vm_page_size > BLOCK_SIZE ||
        range_is_altered(source) || (!are_pages && size <= COPY_STEP)) {
        memcpy(to, from, size);
        return true;
    }
    size = are_pages ? align_up(size, vm_page_size) : size;

    /* Earlier moves leave the source in several mappings, mostly parted at powers of two. */
    for (size_t done = 0, piece; done < size; done += piece) {
        bool lost = false;
        piece = are_pages ? move_piece(to + done, from + done, size - done, &lost) : 0;
        if (lost) {
            memcpy(from, to, done);
            return false;
        }
        if (piece) {
            note_split(target);
        } else {
            piece = min_size(size - done, max_size(done, MOVE_MIN));
            range_copy_and_purge(to + done, from + done, piece);
        }
    }
    if ((are_pages && LOAD(source->dirty) <= size) ||
        vm_purge(descriptor_start(source), descriptor_size(source)))
        STORE(source->dirty, 0);
    return true;
}

static void renew(struct descriptor *range)
{
    vm_renew(descriptor_start(range), descriptor_size(range));
    TALLY(standing_splits, -range->range.splits);
    range->range.splits = 0;
}

void range_renew(struct descriptor *run)
{
    if (descriptor_kind(run) == KIND_RANGE && run->range.splits > 0)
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
