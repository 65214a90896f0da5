/* Pointer compression. An entry names up to ENTRY_PLACES locations that lie in one span of as many
 * words and are equally aligned: their common address bits, and below those one bit for each. It is
 * never zero, and its top bit is clear. */
#pragma once

#include "arch/arch.h"

#define ENTRY_PLACES (ADDRESS_BITS + 16 < 64 ? 16 : 8)
#define ENTRY_PLACE_MASK ((ENTRY_PLACES - 1) * sizeof(void *))
#define ENTRY_BITMAP ((UINT64_C(1) << ENTRY_PLACES) - 1)

/* The kernel maps memory above this only for a program that asks for it by address. */
#define ENTRY_LOCATION_END (UINT64_C(1) << (63 - ENTRY_PLACES))

static inline uint64_t entry_of(uintptr_t location)
{
    return (location & ~ENTRY_PLACE_MASK) << ENTRY_PLACES |
           UINT64_C(1) << (location / sizeof(void *) % ENTRY_PLACES);
}

/* Whether two entries can be made one by ORing them. */
static inline bool entry_same_span(uint64_t entry, uint64_t other)
{
    return (entry ^ other) <= ENTRY_BITMAP;
}

static inline bool entry_contains(uint64_t entry, uint64_t part)
{
    return entry_same_span(entry, part) && (entry & part) == part;
}

static inline bool entry_is_empty(uint64_t entry)
{
    return (entry & ENTRY_BITMAP) == 0;
}

/* Removes one location from an entry that is not empty. */
static inline uintptr_t entry_pop(uint64_t *entry)
{
    uintptr_t location = (*entry >> ENTRY_PLACES) + __builtin_ctzll(*entry) * sizeof(void *);
    *entry &= *entry - 1;
    return location;
}

static inline void entry_prefetch(uint64_t entry)
{
    if (!entry_is_empty(entry))
        __builtin_prefetch((void *)entry_pop(&entry));
}
