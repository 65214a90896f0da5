/* A mix of every operation, chosen by a seed or by a fuzzer's bytes. */
#pragma once

#include "item.h"

#define WORKLOAD_ITEMS 2048

struct workload {
    uint64_t seed;
    const uint8_t *script, *script_end; /* if set, choices are read from here */
    struct item items[WORKLOAD_ITEMS];
};

/* A number below `bound`. */
size_t workload_choose(struct workload *workload, size_t bound);

/* Does one operation, or one burst of them. */
void workload_step(struct workload *workload);

size_t workload_live_items(const struct workload *workload);

/* Frees everything. */
void workload_clear(struct workload *workload);
