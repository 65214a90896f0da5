/* Two bitmaps in which a scan notes every 16 bytes of the heap that it finds a pointer to. Setting
 * a bit needs no look at what lies there, so a scan waits for no descriptor. They are all zero
 * between scans, and have no bits for the inside of a gap. The space is locked. */
#pragma once

#include "space/space.h"

#include <limits.h>
#include <string.h>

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

/* This reads a word's worth of bytes from any byte on, lowest bit first. */
ALWAYS_INLINE bool targets_have_any(const uint64_t *targets, intptr_t first, intptr_t end)
{
    enum { STEP = WORD_BITS - CHAR_BIT };
    for (;; first += STEP) {
        uint64_t bits;
        memcpy(&bits, (const char *)targets + (first >> __builtin_ctz(CHAR_BIT)), sizeof bits);
        bits >>= (size_t)first % CHAR_BIT;
        if (LIKELY(end - first <= STEP))
            return bits & (bitmap_mask((size_t)(end - first)) - 1);
        if (bits & (bitmap_mask(STEP) - 1))
            return true;
    }
}

void targets_clear(void);
