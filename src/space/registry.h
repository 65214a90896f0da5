/* Numbers records, so that they can be named in few bits. A record never moves and is never
 * freed, so finding one takes no lock. The user's lock covers adding. */
#pragma once

#include "base/compiler.h"

#define REGISTRY_CHUNK 256U
#define REGISTRY_CAPACITY (1U << 22)

struct registry {
    _Atomic uint32_t count;
    char *chunks[REGISTRY_CAPACITY / REGISTRY_CHUNK];
};

/* Returns a zeroed record, whose number is the count before the call; or NULL. */
void *registry_add(struct registry *registry, size_t record_size);

static inline void *registry_at(const struct registry *registry, uint32_t number,
                                size_t record_size)
{
    return registry->chunks[number / REGISTRY_CHUNK] + number % REGISTRY_CHUNK * record_size;
}
