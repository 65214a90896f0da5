/* Size classes: steps of 16 bytes up to 128, then four to each doubling. Class 0 is unused.
 *
 * A class is the most that a pool's slots may measure. Most sites ask for one size only, so a
 * pool starts with slots that fit that size exactly (see pool.h). */
#pragma once

#include "base/bits.h"

#define MIN_ALIGNMENT ((size_t)16)
#define SMALL_MAX (32 * KIB)
#define SMALL_CLASSES 41

#define LINEAR_CLASSES 8U
#define LINEAR_MAX (LINEAR_CLASSES * MIN_ALIGNMENT)
#define STEP_BITS 2U
#define STEPS (1U << STEP_BITS)

/* size_class() of every small size, by 16-byte step. All zero until size_classes_start(). */
extern HIDDEN uint8_t small_classes[SMALL_MAX / MIN_ALIGNMENT + 1];

void size_classes_start(void);

static inline unsigned size_class(size_t size)
{
    if (size <= LINEAR_MAX)
        return size ? (unsigned)((size + MIN_ALIGNMENT - 1) / MIN_ALIGNMENT) : 1;
    unsigned magnitude = log2_floor(size - 1);
    unsigned step = ((size - 1) >> (magnitude - STEP_BITS)) % STEPS;
    return LINEAR_CLASSES + (magnitude - log2_floor(LINEAR_MAX)) * STEPS + step + 1;
}

static inline unsigned size_class_of_small(size_t size)
{
    return small_classes[(size + MIN_ALIGNMENT - 1) / MIN_ALIGNMENT];
}

/* The largest size in a class. If a size is a multiple of a power of two, so is this. */
static inline size_t size_class_limit(unsigned index)
{
    if (index <= LINEAR_CLASSES)
        return index * MIN_ALIGNMENT;
    unsigned rank = index - LINEAR_CLASSES - 1;
    return (LINEAR_MAX / STEPS * (STEPS + rank % STEPS + 1)) << (rank / STEPS);
}
