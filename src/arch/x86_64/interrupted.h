/* x86-64: the state of a thread that a signal interrupted. */
#pragma once

#include "arch/x86_64/frame.h"

#include <ucontext.h>

#define PAGE_FAULT_WRITE 2

static inline uintptr_t interrupted_pc(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline struct frame_position interrupted_position(const ucontext_t *context)
{
    return (struct frame_position){.sp = (uintptr_t)context->uc_mcontext.gregs[REG_RSP],
                                   .fp = (uintptr_t)context->uc_mcontext.gregs[REG_RBP]};
}

/* For a page fault. */
static inline bool interrupted_in_write(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_WRITE;
}
