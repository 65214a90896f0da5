/* x86-64: the state of a thread that a signal interrupted. */
#pragma once

#include "arch/x86_64/frame.h"

#define PAGE_FAULT_WRITE 2
#define PAGE_FAULT_USER 4

#define GENERAL_REGISTERS 16

static inline uintptr_t general_register(const ucontext_t *context, size_t index)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_R8 + index];
}

static inline uintptr_t interrupted_pc(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline void interrupted_go_to(ucontext_t *context, uintptr_t pc)
{
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
}

static inline struct frame_position interrupted_position(const ucontext_t *context)
{
    return (struct frame_position){.sp = (uintptr_t)context->uc_mcontext.gregs[REG_RSP],
                                   .fp = (uintptr_t)context->uc_mcontext.gregs[REG_RBP]};
}

/* A processor's error code for a page fault always has the user bit, so a code without it
 * was left blank by a sandbox or an emulator. */
static inline enum access interrupted_access(const ucontext_t *context, uintptr_t address)
{
    (void)address;
    greg_t code = context->uc_mcontext.gregs[REG_ERR];
    if (code & PAGE_FAULT_WRITE)
        return ACCESS_WRITE;
    return code & PAGE_FAULT_USER ? ACCESS_READ : ACCESS_UNKNOWN;
}

/* An address with the top bit set gives a fault that comes with no details. */
static inline bool fault_may_be_of_invalid_pointer(const siginfo_t *info, const ucontext_t *context)
{
    (void)context;
    return info->si_code == SI_KERNEL;
}

static inline bool fault_is_emulated(const ucontext_t *context)
{
    (void)context;
    return false;
}
