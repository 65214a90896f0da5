/* x86-64: the state of a thread that a signal interrupted. */
#pragma once

#include "base/compiler.h"

#include <ucontext.h>

#define PAGE_FAULT_WRITE 2

static inline uintptr_t interrupted_pc(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline uintptr_t interrupted_sp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

static inline uintptr_t interrupted_fp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RBP];
}

/* For a page fault. */
static inline bool interrupted_in_write(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_WRITE;
}
