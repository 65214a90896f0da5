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
    uint32_t reciprocal; /* of a bucket's unit; zero in a span */
    uint32_t first_mark; /* in `marks` */
};

/* Both bits of a freed unit start set, and a pointer into it clears both. One just past it, or one
 * in stale memory, clears only the first. */
struct marks {
    uint64_t unreached, uncounted;
};

struct suspects {
    struct array buckets; /* whose units are slots. Each block's descriptor has the index */
    struct array spans;   /* whose units are runs; in address order */
    struct array marks;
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

/* The suspect among the buckets that holds an address of the space, or NULL. */
ALWAYS_INLINE const struct suspect *suspect_bucket_at(const char *address)
{
    size_t index = descriptor_at(address)->hot.suspect;
    const struct suspect *suspect = ARRAY_FIRST(struct suspect, suspects.buckets) + index;
    return index * sizeof *suspect < suspects.buckets.size &&
                   (size_t)(address - suspect->start) < suspect->size
               ? suspect
               : NULL;
}

const struct suspect *suspect_span_at(const char *address);
