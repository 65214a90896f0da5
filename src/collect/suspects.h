/* What a scan looks for: the freed memory that could come back, and whether it has been reached.
 * All of this runs with every lock held. Memory for which there is no room here is no suspect, and
 * so stays withheld. */
#pragma once

#include "collect/array.h"
#include "space/space.h"

/* A bucket or a span, cut into units. */
struct suspect {
    char *start;
    size_t size, unit;
    struct descriptor *head;
    size_t first_mark; /* in `marks` */
};

/* Both bits of a freed unit start set, and any pointer to it clears the first. In a span, one that
 * has been counted as dangling clears the second. */
struct marks {
    uint64_t unreached, uncounted;
};

#define SPAN_FILTER_BITS (1U << 19)

/* Each array is in address order. */
struct suspects {
    struct array buckets; /* whose units are slots */
    struct array spans;   /* whose units are runs */
    struct array marks;

    /* By block, going round: those of the spans and the gaps, and the one after each. */
    uint64_t *span_filter;
};

extern HIDDEN struct suspects suspects;

/* The cold spans that are suspects too, since they may pass to another pool. */
enum cold_spans { COLD_NONE, COLD_OF_WITHHOLDING_POOLS, COLD_ALL };

/* Returns false if there is no memory. */
bool suspects_start(void);

/* The threads are stopped. */
void suspects_gather(enum cold_spans cold);

static inline size_t suspect_units(const struct suspect *suspect)
{
    return suspect->size / suspect->unit;
}

/* The marks of a unit and of its neighbours in the word. */
static inline struct marks *suspect_marks(const struct suspect *suspect, size_t unit)
{
    return ARRAY_FIRST(struct marks, suspects.marks) + suspect->first_mark + unit / WORD_BITS;
}

ALWAYS_INLINE bool suspect_span_may_be_near(uintptr_t address)
{
    size_t block = address / BLOCK_SIZE % SPAN_FILTER_BITS;
    return suspects.span_filter[block / WORD_BITS] & bitmap_mask(block);
}

/* The suspect among the spans that holds an address, or NULL. */
const struct suspect *suspect_span_at(const char *address);
