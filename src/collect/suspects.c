#include "collect/suspects.h"

#include "pool/pool.h"
#include "space/meta.h"

#include <limits.h>
#include <string.h>

#define RESERVED_BYTES (64 * KIB)

struct suspects suspects;

bool suspects_start(void)
{
    return (suspects.span_filter = meta_allocate(SPAN_FILTER_BITS / CHAR_BIT)) &&
           array_reserve(&suspects.buckets, RESERVED_BYTES) &&
           array_reserve(&suspects.spans, RESERVED_BYTES) &&
           array_reserve(&suspects.marks, RESERVED_BYTES);
}

static struct suspect *add(struct array *array, struct descriptor *head, size_t units, size_t unit)
{
    size_t first_mark = suspects.marks.size / sizeof(struct marks);
    struct suspect *suspect = NULL;
    if (array_add(&suspects.marks, bitmap_words(units) * sizeof(struct marks)) &&
        (suspect = array_add(array, sizeof *suspect)))
        *suspect = (struct suspect){descriptor_start(head), units * unit, unit, head,
                                    .first_mark = first_mark};
    return suspect;
}

static struct marks marks_of(uint64_t freed)
{
    return (struct marks){freed, freed};
}

static void add_bucket(struct descriptor *bucket, const _Atomic uint64_t *dead)
{
    struct suspect *suspect = add(&suspects.buckets, bucket, bucket->slots, bucket->slot_size);
    if (!suspect)
        return;
    for (size_t slot = 0; slot < bucket->slots; slot += WORD_BITS)
        *suspect_marks(suspect, slot) = marks_of(LOAD(dead[slot / WORD_BITS]));
}

static void add_to_filter(const struct descriptor *span)
{
    size_t block = (uintptr_t)descriptor_start(span) / BLOCK_SIZE;
    size_t end = block + min_size(span->blocks + 1, SPAN_FILTER_BITS);
    for (; block < end; block = align_down(block, WORD_BITS) + WORD_BITS)
        suspects.span_filter[block % SPAN_FILTER_BITS / WORD_BITS] |= bitmap_first(end - block)
                                                                      << block % WORD_BITS;
}

static void add_span(struct descriptor *span, size_t run_blocks)
{
    add_to_filter(span);
    size_t runs = span->blocks / run_blocks;
    const struct suspect *suspect = add(&suspects.spans, span, runs, run_blocks * BLOCK_SIZE);
    for (size_t run = 0; suspect && run < runs; run += WORD_BITS)
        *suspect_marks(suspect, run) = marks_of(bitmap_first(runs - run));
}

/* A free that is half done will still write to its bucket, which must not go from under it. */
static bool has_settled_withheld_slots(const struct descriptor *bucket)
{
    return LOAD(bucket->withheld) &&
           LOAD(bucket->withheld) == bitmap_count(descriptor_withheld_slots(bucket), bucket->slots);
}

static bool gather(struct descriptor *head, void *context)
{
    enum cold_spans cold = *(const enum cold_spans *)context;
    enum kind kind = descriptor_kind(head);
    if (kind == KIND_BUCKET && has_settled_withheld_slots(head))
        add_bucket(head, descriptor_withheld_slots(head));
    else if (kind == KIND_ONCE_BUCKET && bitmap_count(head->free_slots, head->slots))
        add_bucket(head, head->free_slots); /* they never come back, but may lead on */
    else if (kind == KIND_GAP)
        add_to_filter(head);
    else if (kind == KIND_WITHHELD)
        add_span(head, head->span.run_blocks);
    else if (kind == KIND_COLD &&
             cold >= (head->pool->withholds ? COLD_OF_WITHHOLDING_POOLS : COLD_ALL))
        add_span(head, head->pool->run_blocks);
    return true;
}

void suspects_gather(enum cold_spans cold)
{
    suspects.buckets.size = suspects.spans.size = suspects.marks.size = 0;
    memset(suspects.span_filter, 0, SPAN_FILTER_BITS / CHAR_BIT);
    space_walk(gather, &cold);
}

const struct suspect *suspect_span_at(const char *address)
{
    const struct suspect *first = ARRAY_FIRST(struct suspect, suspects.spans);
    for (const struct suspect *end = ARRAY_END(struct suspect, suspects.spans); first < end;) {
        const struct suspect *middle = first + (end - first) / 2;
        if (address < middle->start)
            end = middle;
        else if (address >= middle->start + middle->size)
            first = middle + 1;
        else
            return middle;
    }
    return NULL;
}
