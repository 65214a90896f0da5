/* aarch64, with the instructions of Armv8.0 and hints that it ignores. arch/arch.h says what all of
 * this is for. */
#pragma once

#include "arch/aarch64/frame.h"
#include "arch/aarch64/interrupted.h"
#include "arch/aarch64/layout.h"
#include "arch/aarch64/scan.h"
#include "arch/aarch64/signing.h"

#include <cling_compiler.h>

/* Nearly all kernels keep to 48, but one can be built to use 52 for every program. */
#define ADDRESS_BITS 52

/* The top byte of an address is ignored. The bit below it selects the kernel's half. */
#define KERNEL_HALF_BIT (UINT64_C(1) << 55)
#define POINTER_INVALID_BITS (CLING_INVALID_BIT | KERNEL_HALF_BIT)

/* An emulator may give no address for one that its own processor refuses. */
static inline bool fault_may_be_of_invalid_pointer(const siginfo_t *info, const ucontext_t *context)
{
    return info->si_addr ? (uintptr_t)info->si_addr & KERNEL_HALF_BIT : fault_is_emulated(context);
}

#define ADDRESS_CONSTRAINT "S"
#define ADDRESS_OPERAND "%0"

#define UNWIND_PC UNW_AARCH64_PC
#define UNWIND_FRAME_POINTER UNW_AARCH64_X29
#define UNWIND_LINK UNW_AARCH64_X30

ALWAYS_INLINE bool machine_set_bit(uint64_t *bits, size_t index)
{
    uint64_t old = *bits;
    *bits |= UINT64_C(1) << index % 64;
    return *bits == old;
}

ALWAYS_INLINE size_t machine_lowest_bit(uint64_t bits)
{
    return (size_t)__builtin_ctzl(bits);
}

/* YIELD does nothing on a core without hardware threads, and this takes a little while. */
static inline void machine_pause(void)
{
    __asm__ volatile("isb");
}

static inline long machine_system_call(long number, const long arguments[6])
{
    register long x0 __asm__("x0") = arguments[0];
    register long x1 __asm__("x1") = arguments[1];
    register long x2 __asm__("x2") = arguments[2];
    register long x3 __asm__("x3") = arguments[3];
    register long x4 __asm__("x4") = arguments[4];
    register long x5 __asm__("x5") = arguments[5];
    register long x8 __asm__("x8") = number;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
                     : "memory");
    return x0;
}
