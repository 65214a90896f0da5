/* Integer and bitmap arithmetic. Every alignment is a power of two. */
#pragma once

#include "base/compiler.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define WORD_BITS 64
/* 2^64 over the golden ratio. A product with it scatters a key over the high bits. */
#define GOLDEN_RATIO 0x9e3779b97f4a7c15

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t align_down(size_t value, size_t alignment)
{
    return value & ~(alignment - 1);
}

static inline size_t align_up(size_t value, size_t alignment)
{
    return align_down(value + alignment - 1, alignment);
}

static inline bool is_aligned(size_t value, size_t alignment)
{
    return (value & (alignment - 1)) == 0;
}

static inline bool is_power_of_two(size_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

/* The position of the highest set bit; `value` is not zero. */
static inline unsigned log2_floor(size_t value)
{
    return WORD_BITS - 1 - (unsigned)__builtin_clzl(value);
}

/* `value` is at most 2^63. */
static inline size_t power_of_two_above(size_t value)
{
    return value <= 1 ? 1 : (size_t)2 << log2_floor(value - 1);
}

static inline size_t bitmap_words(size_t bits)
{
    return (bits + WORD_BITS - 1) / WORD_BITS;
}

static inline uint64_t bitmap_mask(size_t index)
{
    return (uint64_t)1 << (index % WORD_BITS);
}

/* A word with its lowest bits set. */
static inline uint64_t bitmap_first(size_t count)
{
    return count < WORD_BITS ? bitmap_mask(count) - 1 : UINT64_MAX;
}

static inline bool bitmap_test(const _Atomic uint64_t *bitmap, size_t index)
{
    return LOAD(bitmap[index / WORD_BITS]) & bitmap_mask(index);
}

/* Sets a bit, and returns whether it was set already. `shared` says that others may write too. */
static inline bool bitmap_test_and_set(_Atomic uint64_t *bitmap, size_t index, bool shared)
{
    _Atomic uint64_t *word = &bitmap[index / WORD_BITS];
    if (shared)
        return atomic_fetch_or(word, bitmap_mask(index)) & bitmap_mask(index);
    uint64_t old = LOAD(*word);
    STORE(*word, old | bitmap_mask(index));
    return old & bitmap_mask(index);
}

static inline size_t bitmap_count(const _Atomic uint64_t *bitmap, size_t bits)
{
    size_t count = 0;
    for (size_t word = 0; word < bitmap_words(bits); word++)
        count += (size_t)__builtin_popcountl(LOAD(bitmap[word]));
    return count;
}

/* A multiplicative hash whose low 32 bits all depend on the low bits of `key`. */
static inline size_t hash_word(uint64_t key)
{
    return (key * 0x61c88647) >> 23;
}
