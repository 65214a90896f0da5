/* aarch64: the state of a thread that a signal interrupted. */
#pragma once

#include "arch/aarch64/frame.h"

#define GENERAL_REGISTERS 31

static inline uintptr_t general_register(const ucontext_t *context, size_t index)
{
    return context->uc_mcontext.regs[index];
}

static inline uintptr_t interrupted_pc(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

static inline void interrupted_go_to(ucontext_t *context, uintptr_t pc)
{
    context->uc_mcontext.pc = pc;
}

static inline struct frame_position interrupted_position(const ucontext_t *context)
{
    return (struct frame_position){.sp = context->uc_mcontext.sp,
                                   .fp = context->uc_mcontext.regs[29],
                                   .return_slot = (uintptr_t *)&context->uc_mcontext.regs[30],
                                   .signing = SIGNING_UNKNOWN,
                                   .is_interrupted = true};
}

/* The kernel passes a fault's syndrome in one of the records that follow the registers. */
static inline uint64_t fault_syndrome(const ucontext_t *context)
{
    const unsigned char *records = context->uc_mcontext.__reserved;
    size_t last = sizeof context->uc_mcontext.__reserved - sizeof(struct esr_context);
    for (size_t at = 0; at <= last;) {
        const struct esr_context *record = (const struct esr_context *)(records + at);
        if (record->head.magic == ESR_MAGIC)
            return record->esr;
        if (record->head.size == 0)
            break;
        at += record->head.size;
    }
    return 0;
}

static inline bool fault_is_emulated(const ucontext_t *context)
{
    return fault_syndrome(context) == 0;
}

enum access instruction_access(uintptr_t address);

static inline enum access interrupted_access(const ucontext_t *context, uintptr_t address)
{
    enum { CLASS_SHIFT = 26, CLASS_MASK = 0x3f, DATA_ABORT = 0x24 };
    enum { IS_WRITE = 0x40, IS_CACHE_MAINTENANCE = 0x100 };
    uint64_t syndrome = fault_syndrome(context);
    uintptr_t pc = interrupted_pc(context);
    if (!syndrome)
        return address == pc ? ACCESS_READ : instruction_access(pc);
    bool is_write = (syndrome >> CLASS_SHIFT & CLASS_MASK) == DATA_ABORT &&
                    (syndrome & (IS_WRITE | IS_CACHE_MAINTENANCE)) == IS_WRITE;
    return is_write ? ACCESS_WRITE : ACCESS_READ;
}
