/* x86-64: system calls, the probe stubs and what code reveals. Baseline instructions only. */
#pragma once

#include "arch/x86_64/layout.h"
#include "base/compiler.h"

/* Where a stub leaves what it saw. A record is never reused, so its stub may run at any time. */
struct probe_record {
    uintptr_t resume; /* the return address that the stub replaced */
    _Atomic uintptr_t results[2];
    _Atomic uint8_t returned; /* set after the results */
    _Atomic uint32_t passes;  /* not the stub's: how often a stack walk came by */
};

_Static_assert(sizeof(struct probe_record) == PROBE_RECORD_SIZE, "see layout.h");
_Static_assert(offsetof(struct probe_record, results) == PROBE_RECORD_RESULTS, "see layout.h");
_Static_assert(offsetof(struct probe_record, returned) == PROBE_RECORD_RETURNED, "see layout.h");

extern HIDDEN const char probe_stubs[PROBE_COUNT * PROBE_STUB_SIZE];
extern HIDDEN struct probe_record probe_records[PROBE_COUNT];

/* Whether this thread's returns are checked against a shadow stack. */
bool machine_has_shadow_stack(void);

/* Whether the bytes before `address` can be a call. Coroutine libraries make up return addresses,
 * and the unwind information found at those belongs to an unrelated function. */
bool machine_follows_call(uintptr_t address);

typedef bool bytes_check(uintptr_t address, size_t size, const void *context);

/* The function that the call before a return address names, directly or through a table; or zero.
 * Other bytes may look like such a call, so the result may be any address. */
uintptr_t machine_callee(uintptr_t return_address, bytes_check *is_readable, const void *context);

/* Where a function leads that is only a jump through a table, as the linker makes them; or zero. */
uintptr_t machine_jump_target(uintptr_t function, bytes_check *is_readable, const void *context);

/* What some code may do to the stack pointer that unwind information cannot know of. */
enum stack_change {
    STACK_FIXED,
    STACK_RESIZED, /* by an amount that is not a constant */
    STACK_LOADED,  /* it gets a value from elsewhere */
};

/* Looks for such instructions at every byte, so it may see one too many, but misses none. */
enum stack_change machine_stack_change(uintptr_t start, uintptr_t end);

/* Sets a bit of a word, counting modulo 64, and returns whether it was set already. */
ALWAYS_INLINE bool machine_set_bit(uint64_t *bits, size_t index)
{
    bool was_set;
    __asm__("bts %2, %0" : "+r"(*bits), "=@ccc"(was_set) : "r"(index));
    return was_set;
}

/* `bits` is not zero. Unlike the builtin, this needs no instruction to widen its result. */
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
