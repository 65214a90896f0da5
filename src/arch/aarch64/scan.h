/* aarch64: what the collector must know of pointers, and of a thread that ptrace has stopped. */
#pragma once

#define FURTHER_REGISTER_SETS {NT_PRFPREG, NT_ARM_TLS, NT_ARM_SVE}
#define STACK_RED_ZONE 0

/* The processor ignores the top byte, so programs keep tags there. */
ALWAYS_INLINE uintptr_t machine_address_in(uintptr_t word)
{
    return word << 8 >> 8;
}

static inline uintptr_t stopped_stack_pointer(const struct user_regs_struct *registers)
{
    return registers->sp;
}

static inline uintptr_t stopped_pc(const struct user_regs_struct *registers)
{
    return registers->pc;
}

/* By the time of the stop, the result has taken the place of the first argument, and the kernel no
 * longer shows that there was a call. So none is known, and none can be made again. */
static inline struct stopped_call stopped_call_of(const struct user_regs_struct *registers)
{
    (void)registers;
    return (struct stopped_call){.number = -1};
}

static inline void stopped_call_repeat(struct user_regs_struct *registers)
{
    (void)registers;
}

static inline void stopped_call_divert(struct user_regs_struct *registers)
{
    (void)registers;
}

static inline struct finishing_result finishing_call(long number, const long arguments[6])
{
    return (struct finishing_result){machine_system_call(number, arguments), false};
}

static inline bool stopped_call_is_finishing(const struct user_regs_struct *registers)
{
    (void)registers;
    return false;
}
