/* Purges extents in batches: sorted, so that neighbours cost one system call between them. */
#pragma once

#include "space/descriptor.h"

#define PURGE_BATCH 64

struct extent {
    char *start;
    size_t size;
};

struct purge_batch {
    size_t count;
    struct extent extents[PURGE_BATCH];
};

/* Adds an extent to a batch that is not full, keeping it sorted and merged. */
void purge_batch_add(struct purge_batch *batch, char *start, size_t size);

void purge_batch_run(const struct purge_batch *batch);

static inline bool purge_batch_is_full(const struct purge_batch *batch)
{
    return batch->count == PURGE_BATCH;
}
