#include "arch/arch.h"

#include <string.h>

#define CALL_RELATIVE 0xe8

bool machine_has_shadow_stack(void)
{
    /* RDSSP is a no-op where shadow stacks are off, or unknown to the processor. */
    uintptr_t shadow_pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(shadow_pointer));
    return shadow_pointer != 0;
}

bool machine_follows_call(uintptr_t address)
{
    enum { GROUP_5 = 0xff, OPERATION_MASK = 0x38, CALL_INDIRECT = 0x10 };
    static const int indirect_lengths[] = {2, 3, 4, 6, 7};

    const unsigned char *end = (const unsigned char *)address;
    if (end[-5] == CALL_RELATIVE)
        return true;
    for (size_t i = 0; i < COUNT_OF(indirect_lengths); i++) {
        const unsigned char *call = end - indirect_lengths[i];
        if (call[0] == GROUP_5 && (call[1] & OPERATION_MASK) == CALL_INDIRECT)
            return true;
    }
    return false;
}

/* The address that the last four bytes of an instruction refer to. */
static uintptr_t relative_to(uintptr_t end)
{
    int32_t distance;
    memcpy(&distance, (const void *)(end - sizeof distance), sizeof distance);
    return end + (uintptr_t)(intptr_t)distance;
}

/* The destination of a call or jump through a table, if the instruction at `start` is that. */
static uintptr_t through_table(uintptr_t start, const char operation[2], bytes_check *is_readable,
                               const void *context)
{
    enum { LENGTH = 6 };
    uintptr_t target = 0;
    if (is_readable(start, LENGTH, context) && memcmp((const void *)start, operation, 2) == 0 &&
        is_readable(relative_to(start + LENGTH), sizeof target, context))
        memcpy(&target, (const void *)relative_to(start + LENGTH), sizeof target);
    return target;
}

uintptr_t machine_callee(uintptr_t return_address, bytes_check *is_readable, const void *context)
{
    if (is_readable(return_address - 5, 5, context) &&
        ((const unsigned char *)return_address)[-5] == CALL_RELATIVE)
        return relative_to(return_address);
    return through_table(return_address - 6, "\xff\x15", is_readable, context);
}

uintptr_t machine_jump_target(uintptr_t function, bytes_check *is_readable, const void *context)
{
    static const char prefixes[][5] = {"\xf3\x0f\x1e\xfa" /* endbr64 */, "\xf2" /* bnd */};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t length = strlen(prefixes[i]);
        if (is_readable(function, length, context) &&
            memcmp((const void *)function, prefixes[i], length) == 0)
            function += length;
    }
    return through_table(function, "\xff\x25", is_readable, context);
}

/* `code` has four bytes or more, and starts with the prefix of a 64-bit operation. */
static enum stack_change stack_change_at(const unsigned char *code)
{
    enum { SP = 4, FP = 5, IS_REGISTER = 3, EXTENDS_RM = 1, EXTENDS_REG = 4 };
    enum { ADD = 0x01, ADD_FROM = 0x03, SUBTRACT = 0x29, SUBTRACT_FROM = 0x2b, EXCHANGE = 0x87 };
    enum { MOVE = 0x89, MOVE_FROM = 0x8b, ADDRESS = 0x8d, EXCHANGE_RAX_SP = 0x94 };

    unsigned reg = (code[2] >> 3 & 7) | (code[0] & EXTENDS_REG) << 1;
    unsigned rm = (code[2] & 7) | (code[0] & EXTENDS_RM) << 3;
    bool rm_is_sp = code[2] >> 6 == IS_REGISTER && rm == SP;
    switch (code[1]) {
    case ADD:
    case SUBTRACT:
        return rm_is_sp ? STACK_RESIZED : STACK_FIXED;
    case ADD_FROM:
    case SUBTRACT_FROM:
        return reg == SP ? STACK_RESIZED : STACK_FIXED;
    case MOVE:
        return rm_is_sp ? STACK_LOADED : STACK_FIXED;
    case MOVE_FROM:
        return reg == SP ? STACK_LOADED : STACK_FIXED;
    case EXCHANGE:
        return reg == SP || rm_is_sp ? STACK_LOADED : STACK_FIXED;
    case EXCHANGE_RAX_SP:
        return code[0] & EXTENDS_RM ? STACK_FIXED : STACK_LOADED;
    case ADDRESS: /* an epilogue has it from fp; `rm` is SP for an address with an index byte */
        if (reg != SP || (rm == SP && code[3] == (SP << 3 | SP)))
            return STACK_FIXED;
        return rm == FP ? STACK_RESIZED : STACK_LOADED;
    default:
        return STACK_FIXED;
    }
}

enum { PREFIX_MASK = 0xf8, PREFIX_64_BITS = 0x48, LONGEST = 4, STRIDE = 16 };

/* Whether any of the next STRIDE bytes may start an instruction that names the stack pointer. */
static bool may_name_sp(uintptr_t address)
{
    typedef unsigned char bytes __attribute__((vector_size(STRIDE), aligned(1), may_alias));
    bytes prefix = *(const bytes *)address;
    bytes operation = *(const bytes *)(address + 1);
    bytes operands = *(const bytes *)(address + 2);
    bytes found =
        (bytes)(((prefix & PREFIX_MASK) == PREFIX_64_BITS) &
                (((operands & 0x38) == 0x20) | ((operands & 0xc7) == 0xc4) | (operation == 0x94)));
    uint64_t halves[2];
    memcpy(halves, &found, sizeof halves);
    return halves[0] | halves[1];
}

/* Looks at every byte, since it cannot know where instructions start. */
enum stack_change machine_stack_change(uintptr_t start, uintptr_t end)
{
    enum stack_change worst = STACK_FIXED;
    for (; start < end && worst != STACK_LOADED; start += STRIDE) {
        if (start + STRIDE + LONGEST <= end && !may_name_sp(start))
            continue;
        for (uintptr_t at = start; at < start + STRIDE && at + LONGEST <= end; at++) {
            const unsigned char *code = (const unsigned char *)at;
            enum stack_change change =
                (code[0] & PREFIX_MASK) == PREFIX_64_BITS ? stack_change_at(code) : STACK_FIXED;
            worst = change > worst ? change : worst;
        }
    }
    return worst;
}
