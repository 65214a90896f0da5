/* Counts what the heap holds by walking it, so that free() has nothing to count. */
#pragma once

#include "base/compiler.h"

struct census {
    size_t small_objects, large_objects; /* that are live */
    size_t small_bytes, large_bytes;     /* usable in those */
    size_t resident_bytes;               /* that have been handed out since they were purged */
    size_t descriptor_bytes;
};

struct census census_take(void);

/* For objects of KIND_CUSTOM: `change` is 1 when one is handed out and -1 when it dies. */
void census_count(size_t size, int change);
