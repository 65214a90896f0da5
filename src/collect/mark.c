#include "collect/mark.h"

#include "collect/suspects.h"
#include "policy/policy.h"

#include <string.h>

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

static uint32_t site_of(const struct suspect *suspect, size_t unit)
{
    const struct descriptor *head = suspect->head;
    enum kind kind = descriptor_kind(head);
    if (kind == KIND_ONCE_BUCKET)
        return once_site_of(head, unit);
    return kind == KIND_COLD ? head->pool->site : LOAD(head->site);
}

/* A slot of a one-time bucket may have lost its page, and is not to get another. */
static void scrub(char *slot, size_t size)
{
    if (size >= SMALL_PAGE)
        vm_zero(slot, size);
    else if (slot[0] || memcmp(slot, slot + 1, size - 1) != 0)
        memset(slot, 0, size);
}

static NOINLINE void mark_freed(const struct suspect *suspect, size_t unit, bool is_dangling)
{
    struct marks *marks = suspect_marks(suspect, unit);
    if (suspect->reciprocal && (marks->unreached & bitmap_mask(unit)))
        scrub(suspect->start + unit * suspect->unit, suspect->unit);
    marks->unreached &= ~bitmap_mask(unit);
    if (is_dangling) {
        marks->uncounted &= ~bitmap_mask(unit);
        count_dangling(site_of(suspect, unit), suspect->unit);
    }
}

ALWAYS_INLINE void mark_unit(const struct suspect *suspect, size_t unit, bool is_dangling)
{
    const struct marks *marks = suspect_marks(suspect, unit);
    if (UNLIKELY((is_dangling ? marks->uncounted : marks->unreached) & bitmap_mask(unit)))
        mark_freed(suspect, unit, is_dangling);
}

ALWAYS_INLINE void mark_in_space(const char *address, bool is_dangling)
{
    if (!space_contains(address))
        return;
    const struct suspect *suspect = suspect_bucket_at(address);
    if (suspect) {
        mark_unit(suspect, (size_t)(address - suspect->start) * suspect->reciprocal >> 32,
                  is_dangling);
        return;
    }
    const struct descriptor *block = descriptor_at(address);
    enum kind kind = descriptor_kind(block);
    bool is_in_run = (kind >= KIND_BUCKET && kind <= KIND_RANGE) || LOAD(block->back);
    if (!is_in_run && (suspect = suspect_span_at(address)))
        mark_unit(suspect, (size_t)(address - suspect->start) / suspect->unit, is_dangling);
}

static NOINLINE void mark_outside(const char *address, bool is_live)
{
    struct object freed;
    if (policies.outside->reach(address, is_live, &freed))
        count_dangling(freed.custom_site, freed.size);
    policies.outside->reach(address - 1, false, &freed);
}

/* Other types wrote these words. */
typedef uintptr_t any_word __attribute__((may_alias));

ALWAYS_INLINE void mark_from(const any_word *words, size_t size, bool is_live)
{
    uintptr_t lowest = (uintptr_t)space.base - space_small_bytes();
    size_t length = space_small_bytes() + LOAD(space.carved);
    uintptr_t others_start = outside_start;
    size_t others_size = outside_size;
    tally.scanned += size;
    for (const any_word *end = words + size / sizeof *words; words < end; words++) {
        uintptr_t address = machine_address_in(*words);
        if (address - lowest <= length) {
            mark_in_space((const char *)address, is_live);
            if (is_aligned(address, MIN_ALIGNMENT)) /* it may be just past another object */
                mark_in_space((const char *)address - 1, false);
        }
        if (UNLIKELY(address - others_start < others_size))
            mark_outside((const char *)address, is_live);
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
