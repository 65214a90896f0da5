/* x86-64, with baseline instructions only. arch/arch.h says what all of this is for. */
#pragma once

#include "arch/x86_64/frame.h"
#include "arch/x86_64/interrupted.h"
#include "arch/x86_64/layout.h"
#include "arch/x86_64/scan.h"

#include <cling_compiler.h>

#define ADDRESS_BITS 47
#define POINTER_INVALID_BITS CLING_INVALID_BIT

#ifdef __clang__
#define ADDRESS_CONSTRAINT "i"
#define ADDRESS_OPERAND "%c0"
#else
#define ADDRESS_CONSTRAINT "X"
#define ADDRESS_OPERAND "%p0"
#endif

#define UNWIND_PC UNW_X86_64_RIP
#define UNWIND_FRAME_POINTER UNW_X86_64_RBP
#define UNWIND_LINK (-1)

/* libunwind knows all that there is. */
struct unwind_notes {
    bool unused;
};

static inline void unwind_notes_read(struct unwind_notes *notes, const void *header,
                                     const void *entries, size_t count, uintptr_t instruction)
{
    (void)notes, (void)header, (void)entries, (void)count, (void)instruction;
}

static inline uint64_t unwind_notes_filter(struct unwind_notes *notes, uintptr_t address,
                                           uint64_t word)
{
    (void)notes, (void)address;
    return word;
}

ALWAYS_INLINE bool machine_set_bit(uint64_t *bits, size_t index)
{
    bool was_set;
    __asm__("bts %2, %0" : "+r"(*bits), "=@ccc"(was_set) : "r"(index));
    return was_set;
}

/* Unlike the builtin, this needs no instruction to widen its result. */
ALWAYS_INLINE size_t machine_lowest_bit(uint64_t bits)
{
    __asm__("rep bsf %0, %0" : "+r"(bits) : : "cc");
    return bits;
}

static inline void machine_pause(void)
{
    __builtin_ia32_pause();
}

static inline long machine_system_call(long number, const long arguments[6])
{
    register long r10 __asm__("r10") = arguments[3];
    register long r8 __asm__("r8") = arguments[4];
    register long r9 __asm__("r9") = arguments[5];
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]),
                       "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}
