/* Where the contract depends on the glibc that is running, which may be newer than the build's. */
#pragma once

#include "base/bits.h"

bool libc_checks_aligned_alloc(void);

/* Whether aligned_alloc must fail with EINVAL, where memalign would round up. */
static inline bool aligned_alloc_refuses(size_t alignment)
{
    return UNLIKELY(!is_power_of_two(alignment)) && libc_checks_aligned_alloc();
}
