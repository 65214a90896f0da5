/* x86-64: what the collector must know of pointers, and of a thread that ptrace has stopped. */
#pragma once

#include "arch/x86_64/layout.h"

#define FURTHER_REGISTER_SETS {NT_PRFPREG, NT_X86_XSTATE}

ALWAYS_INLINE uintptr_t machine_address_in(uintptr_t word)
{
    return word;
}

static inline uintptr_t stopped_stack_pointer(const struct user_regs_struct *registers)
{
    return registers->rsp;
}

static inline uintptr_t stopped_pc(const struct user_regs_struct *registers)
{
    return registers->rip;
}

/* A call leaves its return address in rcx. Once the kernel has stepped back to repeat it, the two
 * differ, and rax holds the call's number again. */
static inline struct stopped_call stopped_call_of(const struct user_regs_struct *registers)
{
    return (struct stopped_call){
        registers->rcx == registers->rip ? (long)registers->orig_rax : -1,
        (long)registers->rax,
        {(long)registers->rdi, (long)registers->rsi, (long)registers->rdx, (long)registers->r10,
         (long)registers->r8, (long)registers->r9},
    };
}

static inline void stopped_call_repeat(struct user_regs_struct *registers)
{
    enum { ERESTARTNOHAND = 514 };
    registers->rax = (unsigned long)-ERESTARTNOHAND;
}

/* In finishing.S. */
extern HIDDEN const char finishing_start[], finishing_again[], finishing_return[];
HIDDEN struct finishing_result finishing_system_call(long number, const long arguments[6]);

static inline void stopped_call_divert(struct user_regs_struct *registers)
{
    const char *landing = stopped_call_is_finishing(registers) ? finishing_again : finishing_start;
    registers->r11 = registers->rax;
    registers->rcx = registers->rip;
    registers->rip = (uintptr_t)landing;
    stopped_call_repeat(registers);
}

static inline struct finishing_result finishing_call(long number, const long arguments[6])
{
    return finishing_system_call(number, arguments);
}

static inline bool stopped_call_is_finishing(const struct user_regs_struct *registers)
{
    return registers->rip == (uintptr_t)finishing_return;
}
