/* Purges extents in batches: sorted, so that neighbours cost one system call between them. */
#pragma once

#include "space/descriptor.h"

struct purge_batch {
    size_t count, capacity;
    struct pages *extents;
};

/* Initialises an empty batch that keeps its extents in an array. */
#define PURGE_BATCH_IN(array) {0, COUNT_OF(array), (array)}

/* Adds an extent to a batch that is not full, keeping it sorted and merged. */
void purge_batch_add(struct purge_batch *batch, char *start, size_t size);

/* Takes out of a batch the last piece of this size and alignment, and returns it; or NULL. */
char *purge_batch_take(struct purge_batch *batch, size_t size);

void purge_batch_run(const struct purge_batch *batch);

static inline bool purge_batch_is_full(const struct purge_batch *batch)
{
    return batch->count == batch->capacity;
}
