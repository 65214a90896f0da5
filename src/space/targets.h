/* Two bitmaps in which a scan notes every 16 bytes of the heap that it finds a pointer to. Setting
 * a bit needs no look at what lies there, so a scan waits for no descriptor. They are all zero
 * between scans, and have no bits for the inside of a gap. The space is locked. */
#pragma once

#include "space/space.h"

#define TARGET_SIZE MIN_ALIGNMENT

/* An address's bit. It is negative in a small block. */
ALWAYS_INLINE intptr_t target_of(const void *address)
{
    return (intptr_t)((uintptr_t)address - (uintptr_t)space.base) >> __builtin_ctz(TARGET_SIZE);
}

ALWAYS_INLINE uint64_t *target_word(uint64_t *targets, intptr_t target)
{
    return &targets[target >> __builtin_ctz(WORD_BITS)];
}

static inline bool targets_have_any(uint64_t *targets, intptr_t first, intptr_t end)
{
    for (size_t count; first < end; first += (intptr_t)count) {
        size_t shift = (size_t)first % WORD_BITS;
        count = min_size((size_t)(end - first), WORD_BITS - shift);
        if (*target_word(targets, first) >> shift & bitmap_first(count))
            return true;
    }
    return false;
}

void targets_clear(void);
