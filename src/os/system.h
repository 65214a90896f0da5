/* The usual door to the kernel. It bypasses libc, so errno is left alone, no call is a cancellation
 * point, and a preloaded library that wraps mmap or open cannot call back into malloc.
 *
 * Tests inject faults by linking with --wrap=system_call. */
#pragma once

#include "base/compiler.h"

#include <sys/syscall.h>

/* Returns the result, or a negated error number. */
long system_call(long number, const long arguments[6]);

#define SYSTEM_CALL(name, ...) system_call(SYS_##name, (const long[6]){__VA_ARGS__})

static inline bool system_failed(long result)
{
    return (unsigned long)result > -4096UL;
}
