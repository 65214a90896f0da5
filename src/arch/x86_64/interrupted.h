/* x86-64: the state of a thread that a signal interrupted. */
#pragma once

#include "arch/x86_64/frame.h"

#include <ucontext.h>

#define PAGE_FAULT_WRITE 2
#define PAGE_FAULT_USER 4

enum access { ACCESS_UNKNOWN, ACCESS_READ, ACCESS_WRITE };

static inline uintptr_t interrupted_pc(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline struct frame_position interrupted_position(const ucontext_t *context)
{
    return (struct frame_position){.sp = (uintptr_t)context->uc_mcontext.gregs[REG_RSP],
                                   .fp = (uintptr_t)context->uc_mcontext.gregs[REG_RBP]};
}

/* For a page fault. A processor's error code for one always has the user bit, so a code without it
 * was left blank by a sandbox or an emulator. */
static inline enum access interrupted_access(const ucontext_t *context)
{
    greg_t code = context->uc_mcontext.gregs[REG_ERR];
    if (code & PAGE_FAULT_WRITE)
        return ACCESS_WRITE;
    return code & PAGE_FAULT_USER ? ACCESS_READ : ACCESS_UNKNOWN;
}
