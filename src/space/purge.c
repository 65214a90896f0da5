#include "space/purge.h"

#include <string.h>

static size_t first_beyond(const struct purge_batch *batch, const char *address)
{
    size_t low = 0;
    for (size_t high = batch->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (batch->extents[middle].start > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void purge_batch_add(struct purge_batch *batch, char *start, size_t size)
{
    struct extent *extents = batch->extents;
    char *end = start + size;

    /* The extents from `first` to `after` touch the new one, and melt into it. */
    size_t after = first_beyond(batch, end);
    size_t first = after;
    while (first > 0 && extents[first - 1].start + extents[first - 1].size >= start) {
        const struct extent *other = &extents[--first];
        end = other->start + other->size > end ? other->start + other->size : end;
        start = other->start < start ? other->start : start;
    }
    memmove(&extents[first + 1], &extents[after], (batch->count - after) * sizeof *extents);
    extents[first] = (struct extent){start, (size_t)(end - start)};
    batch->count += first + 1 - after;
}

void purge_batch_run(const struct purge_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        vm_purge(batch->extents[i].start, batch->extents[i].size);
}
