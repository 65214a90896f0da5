/* x86-64: what the collector must know of pointers, and of a thread that ptrace has stopped. */
#pragma once

#define FURTHER_REGISTER_SETS {NT_PRFPREG, NT_X86_XSTATE}
#define STACK_RED_ZONE 128

ALWAYS_INLINE uintptr_t machine_address_in(uintptr_t word)
{
    return word;
}

static inline uintptr_t stopped_stack_pointer(const struct user_regs_struct *registers)
{
    return registers->rsp;
}

/* No arithmetic sets both the zero flag and the sign flag, and no caller of the kernel expects its
 * flags to be kept. */
#define FLAGS_OF_REPEATED_CALL 0xc0U

static inline struct stopped_call stopped_call_of(const struct user_regs_struct *registers)
{
    return (struct stopped_call){
        (long)registers->orig_rax,
        (long)registers->rax,
        {(long)registers->rdi, (long)registers->rsi, (long)registers->rdx, (long)registers->r10,
         (long)registers->r8, (long)registers->r9},
        (registers->eflags & FLAGS_OF_REPEATED_CALL) == FLAGS_OF_REPEATED_CALL,
    };
}

static inline void stopped_call_return(struct user_regs_struct *registers, long result)
{
    registers->rax = (unsigned long)result;
    registers->eflags &= ~(unsigned long)FLAGS_OF_REPEATED_CALL;
}

static inline void stopped_call_repeat(struct user_regs_struct *registers)
{
    enum { ERESTARTNOHAND = 514 };
    stopped_call_return(registers, -ERESTARTNOHAND);
    registers->eflags |= FLAGS_OF_REPEATED_CALL;
}
