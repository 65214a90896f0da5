/* Numbers records, so that they can be named in few bits. A record never moves and is never
 * freed, so finding one takes no lock. The user's lock covers adding. */
#pragma once

#include "base/bits.h"

/* Each chunk is twice the one before, so a small process touches little. */
#define REGISTRY_FIRST_BITS 2
#define REGISTRY_BITS 22
#define REGISTRY_CAPACITY (1U << REGISTRY_BITS)

struct registry {
    _Atomic uint32_t count;
    char *chunks[REGISTRY_BITS + 1]; /* by the highest bit of a biased number */
};

/* Returns a zeroed record, whose number is the count before the call; or NULL. */
void *registry_add(struct registry *registry, size_t record_size);
/* The record with this number, after adding all that are missing up to it; or NULL. */
void *registry_reach(struct registry *registry, size_t number, size_t record_size);

static inline void *registry_at(const struct registry *registry, uint32_t number,
                                size_t record_size)
{
    size_t biased = number + (1U << REGISTRY_FIRST_BITS);
    unsigned chunk = log2_floor(biased);
    return registry->chunks[chunk] + (biased - ((size_t)1 << chunk)) * record_size;
}
