#include "collect/mark.h"

#include "collect/suspects.h"
#include "policy/policy.h"
#include "space/targets.h"

#include <string.h>

#define BATCH_WORDS 64
#define READ_AHEAD (2 * KIB)

struct tally tally;

/* The addresses of the objects outside the blocks. */
static uintptr_t outside_start;
static size_t outside_size;

void marks_begin(void)
{
    tally = (struct tally){0};
    outside_size = policies.outside ? policies.outside->begin(&outside_start) : 0;
    for (uint32_t number = 0; number < sites_count(); number++)
        if (LOAD(site_numbered(number)->dangling_bytes))
            STORE(site_numbered(number)->dangling_bytes, 0);
}

static void count_dangling(uint32_t site, size_t size)
{
    tally.dangling += size;
    TALLY(site_numbered(site)->dangling_bytes, size);
}

static void mark_run(const char *address, bool is_dangling)
{
    const struct suspect *span = suspect_span_at(address);
    if (!span)
        return;
    size_t run = (size_t)(address - span->start) / span->unit;
    struct marks *marks = suspect_marks(span, run);
    marks->unreached &= ~bitmap_mask(run);
    if (is_dangling && (marks->uncounted & bitmap_mask(run))) {
        const struct descriptor *head = span->head;
        marks->uncounted &= ~bitmap_mask(run);
        count_dangling(descriptor_kind(head) == KIND_COLD ? head->pool->site : LOAD(head->site),
                       span->unit);
    }
}

/* Returns whether the address has a bit among the targets. */
static NOINLINE bool mark_near_span(const char *address, bool is_live)
{
    if (is_aligned((uintptr_t)address, BLOCK_SIZE))
        mark_run(address - 1, false);
    if (LOAD(space.has_holes) && space_has_gap_at(address) && space_has_gap_at(address - 1))
        return false;
    const struct descriptor *block = descriptor_at(address);
    enum kind kind = descriptor_kind(block);
    if ((kind < KIND_BUCKET || kind > KIND_RANGE) && !LOAD(block->back))
        mark_run(address, is_live);
    return true;
}

static void mark_outside(const char *address, bool is_live)
{
    struct object freed;
    if (policies.outside->reach(address, is_live, &freed))
        count_dangling(freed.custom_site, freed.size);
    if (is_aligned((uintptr_t)address, SMALL_PAGE))
        policies.outside->reach(address - 1, false, &freed);
}

/* Other types wrote these words. */
typedef uintptr_t any_word __attribute__((may_alias));

/* Picks out the words that lie in a stretch of addresses, without a branch to mispredict. */
ALWAYS_INLINE size_t pick(uintptr_t *picked, const any_word *words, size_t count, uintptr_t start,
                          size_t size)
{
    size_t found = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uintptr_t address = machine_address_in(words[i]);
        picked[found] = address;
        found += address - start < size;
    }
    return found;
}

static void mark_batch(const any_word *words, size_t count, bool is_live)
{
    uintptr_t picked[BATCH_WORDS];
    size_t length = space_small_bytes() + LOAD(space.carved);
    length += length > 0; /* for a pointer just past the last block */
    size_t found = pick(picked, words, count, (uintptr_t)space.base - space_small_bytes(), length);
    uint64_t *targets = space.targets[is_live];
    for (size_t i = 0; i < found; i++)
        __builtin_prefetch(target_word(targets, target_of((const char *)picked[i])), 1);
    for (size_t i = 0; i < found; i++) {
        const char *address = (const char *)picked[i];
        if (LIKELY(!suspect_span_may_be_near(picked[i])) || mark_near_span(address, is_live))
            *target_word(targets, target_of(address)) |= bitmap_mask((size_t)target_of(address));
    }
    found = outside_size ? pick(picked, words, count, outside_start, outside_size) : 0;
    for (size_t i = 0; i < found; i++)
        mark_outside((const char *)picked[i], is_live);
}

static void mark_from(const any_word *words, size_t size, bool is_live)
{
    tally.scanned += size;
    for (size_t left = size / sizeof *words, count; left; left -= count, words += count) {
        count = min_size(left, BATCH_WORDS);
        for (size_t ahead = 0; ahead < count * sizeof *words; ahead += CACHE_LINE)
            __builtin_prefetch((const char *)words + READ_AHEAD + ahead);
        mark_batch(words, count, is_live);
    }
}

void mark_from_live(const void *words, size_t size)
{
    mark_from(words, size, true);
}

void mark_from_stale(const void *words, size_t size)
{
    mark_from(words, size, false);
}

/* A slot of a one-time bucket may have lost its page, and is not to get another. */
static void scrub(char *slot, size_t size)
{
    if (size >= SMALL_PAGE) {
        vm_zero(slot, size);
        return;
    }
    for (any_word *word = (any_word *)slot; (char *)word < slot + size; word++)
        if (*word)
            *word = 0;
}

/* Which of these slots, of the word that starts at `first`, are pointed to. */
static uint64_t slots_reached(const struct suspect *bucket, size_t first, uint64_t slots)
{
    uint64_t reached = 0;
    for (; slots; slots &= slots - 1) {
        char *start = bucket->start + (first + (size_t)__builtin_ctzl(slots)) * bucket->unit;
        intptr_t end = target_of(start + bucket->unit) + 1;
        if (targets_have_any(space.targets[true], target_of(start), end) ||
            targets_have_any(space.targets[false], target_of(start), end)) {
            reached |= slots & -slots;
            __builtin_prefetch(start); /* for the scrubbing */
        }
    }
    return reached;
}

static void keep_slot(const struct suspect *bucket, size_t slot)
{
    char *start = bucket->start + slot * bucket->unit;
    scrub(start, bucket->unit);
    if (targets_have_any(space.targets[true], target_of(start), target_of(start + bucket->unit)))
        count_dangling(descriptor_kind(bucket->head) == KIND_BUCKET
                           ? LOAD(bucket->head->site)
                           : once_site_of(bucket->head, slot),
                       bucket->unit);
}

static void mark_slots(const struct suspect *bucket)
{
    uint64_t reached[COUNT_OF(bucket->head->free_slots)];
    size_t words = bitmap_words(suspect_units(bucket));
    for (size_t word = 0; word < words; word++) {
        struct marks *marks = suspect_marks(bucket, word * WORD_BITS);
        reached[word] = slots_reached(bucket, word * WORD_BITS, marks->unreached);
        marks->unreached &= ~reached[word];
    }
    for (size_t word = 0; word < words; word++)
        for (uint64_t left = reached[word]; left; left &= left - 1)
            keep_slot(bucket, word * WORD_BITS + (size_t)__builtin_ctzl(left));
}

void marks_finish(void)
{
    FOR_EACH (struct suspect, bucket, suspects.buckets)
        mark_slots(bucket);
}
