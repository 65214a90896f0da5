#include "pool/census.h"

#include "os/describe.h"
#include "pool/bucket.h"
#include "pool/once.h"

static struct {
    _Atomic size_t objects, bytes;
} custom[2]; /* small, large */

DESCRIBE(VARIABLE("custom_small", custom[0].objects); VARIABLE("custom_large", custom[1].objects);
         VARIABLE("custom_small_bytes", custom[0].bytes);
         VARIABLE("custom_large_bytes", custom[1].bytes))

void census_count(size_t size, int change)
{
    TALLY(custom[size > SMALL_MAX].objects, (size_t)change);
    TALLY(custom[size > SMALL_MAX].bytes, (size_t)change * size);
}

static void count_slots(struct census *census, const struct descriptor *bucket, long live)
{
    if (live > 0) { /* the reads race with other threads */
        census->small_objects += (size_t)live;
        census->small_bytes += (size_t)live * bucket->slot_size;
    }
}

static bool count_run(struct descriptor *head, void *context)
{
    struct census *census = context;
    size_t descriptors = head->blocks <= BUCKET_BLOCKS_MAX ? max_size(head->blocks, 1) : 1;
    census->descriptor_bytes += descriptors * sizeof *head;

    enum kind kind = descriptor_kind(head);
    size_t bump = LOAD(head->bump);
    if (kind == KIND_BUCKET) {
        count_slots(census, head,
                    LOAD(head->used) - state_pending(LOAD(head->state)) - LOAD(head->withheld));
        census->resident_bytes += max_size(LOAD(head->dirty), bucket_bytes_below(head, bump));
    } else if (kind == KIND_ONCE_BUCKET) {
        count_slots(census, head, (long)(bump - bitmap_count(head->free_slots, bump)));
        census->resident_bytes += once_resident_bytes(head);
    } else if (kind == KIND_RANGE) {
        size_t live = (size_t)LOAD(head->used);
        census->large_objects += live;
        census->large_bytes += live * LOAD(head->range.extent);
        census->resident_bytes += LOAD(head->dirty);
    }
    return true;
}

struct census census_take(void)
{
    struct census census = {
        .small_objects = LOAD(custom[0].objects),
        .large_objects = LOAD(custom[1].objects),
        .small_bytes = LOAD(custom[0].bytes),
        .large_bytes = LOAD(custom[1].bytes),
    };
    census.resident_bytes = census.small_bytes + census.large_bytes;
    space_walk(count_run, &census);
    return census;
}
