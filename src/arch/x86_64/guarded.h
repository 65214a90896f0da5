/* Accesses to memory that may no longer be mapped. They need a handler for SIGSEGV and SIGBUS that
 * calls guarded_recover. */
#pragma once

#include "arch/x86_64/pointer.h"

#include <ucontext.h>

/* Returns zero if the word cannot be read. It need not be aligned. */
HIDDEN uint64_t guarded_load(uintptr_t address);

/* Atomic. Each returns false if the memory held something else, or cannot be written. */
HIDDEN bool guarded_replace(uintptr_t address, uint64_t old, uint64_t value);
HIDDEN bool guarded_replace_byte(uintptr_t address, uint8_t old, uint8_t value);

#define GENERAL_REGISTERS 16

static inline uintptr_t general_register(const ucontext_t *context, size_t index)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_R8 + index];
}

/* Sets POINTER_INVALID_BITS in a heap pointer at any address, without touching its other bytes. */
static inline bool guarded_invalidate_unaligned(uintptr_t address)
{
    return guarded_replace_byte(address + 7, 0, POINTER_INVALID_BITS >> 56);
}

extern HIDDEN const char guarded_start[], guarded_failure[];

/* If the fault is in one of the above, makes that return zero once the handler does. */
static inline bool guarded_recover(ucontext_t *context)
{
    greg_t *position = &context->uc_mcontext.gregs[REG_RIP];
    if (*position < (greg_t)guarded_start || *position >= (greg_t)guarded_failure)
        return false;
    *position = (greg_t)guarded_failure;
    return true;
}
