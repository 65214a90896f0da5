/* Purges extents in batches: sorted, so that neighbours cost one system call between them. */
#pragma once

#include "space/descriptor.h"

struct extent {
    char *start;
    size_t size;
};

struct purge_batch {
    size_t count, capacity;
    struct extent *extents;
};

/* An empty batch, which lives as long as a variable declared in its place. */
#define PURGE_BATCH(most)                                                                          \
    {                                                                                              \
        .capacity = (most), .extents = (struct extent[most])                                       \
        {{0}}               \
    }

/* Adds an extent to a batch that is not full, keeping it sorted and merged. */
void purge_batch_add(struct purge_batch *batch, char *start, size_t size);

void purge_batch_run(const struct purge_batch *batch);

static inline bool purge_batch_is_full(const struct purge_batch *batch)
{
    return batch->count == batch->capacity;
}
