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
    struct pages *extents = batch->extents;
    char *end = start + size;

    /* The extents from `first` to `after` touch the new one, and melt into it. */
    size_t after = first_beyond(batch, end);
    size_t first = after;
    while (first > 0 && extents[first - 1].start + extents[first - 1].size >= start) {
        const struct pages *other = &extents[--first];
        end = other->start + other->size > end ? other->start + other->size : end;
        start = other->start < start ? other->start : start;
    }
    memmove(&extents[first + 1], &extents[after], (batch->count - after) * sizeof *extents);
    extents[first] = (struct pages){start, (size_t)(end - start)};
    batch->count += first + 1 - after;
}

char *purge_batch_take(struct purge_batch *batch, size_t size)
{
    for (size_t i = batch->count; i-- > 0 && batch->count + 1 < batch->capacity;) {
        struct pages whole = batch->extents[i];
        char *end = whole.start + whole.size;
        char *piece = (char *)align_down((uintptr_t)end, size) - size;
        if (piece < whole.start)
            continue;
        memmove(&batch->extents[i], &batch->extents[i + 1], (--batch->count - i) * sizeof whole);
        if (whole.start < piece)
            purge_batch_add(batch, whole.start, (size_t)(piece - whole.start));
        if (piece + size < end)
            purge_batch_add(batch, piece + size, (size_t)(end - piece) - size);
        return piece;
    }
    return NULL;
}

void purge_batch_run(const struct purge_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        vm_purge(batch->extents[i].start, batch->extents[i].size);
}
