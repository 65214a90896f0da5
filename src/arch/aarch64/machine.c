#include "arch/arch.h"
#include "base/bits.h"

#define INSTRUCTION sizeof(uint32_t)

/* How far before a call the instructions are looked for that load its destination. */
#define LOAD_REACH 16

enum { FP = 29, SP = 31 };

/* A kind of instruction, by the bits that are fixed in it. */
struct form {
    uint32_t mask, bits;
};

static const struct form call_direct = {0xfc000000, 0x94000000};   /* bl */
static const struct form call_indirect = {0xfffffc1f, 0xd63f0000}; /* blr */
static const struct form call_signed = {0xfefff800, 0xd63f0800};   /* blraa and its like */
static const struct form jump_indirect = {0xfffffc1f, 0xd61f0000}; /* br */
static const struct form page_address = {0x9f000000, 0x90000000};  /* adrp */
static const struct form load_word = {0xffc00000, 0xf9400000};     /* ldr, at an offset */
static const struct form hint = {0xfffff01f, 0xd503201f};          /* bti and its like */
static const struct form add_constant = {0xbf800000, 0x91000000};  /* or sub; also mov with sp */
static const struct form add_register = {0xbfe00000, 0x8b200000};  /* or sub */
static const struct form mask_constant = {0xff800000, 0x92000000}; /* and */

static uint32_t instruction_at(uintptr_t address)
{
    return *(const uint32_t *)address;
}

static bool has_form(uint32_t instruction, struct form form)
{
    return (instruction & form.mask) == form.bits;
}

static uint32_t field_of(uint32_t instruction, unsigned first, unsigned bits)
{
    return instruction >> first & ((1U << bits) - 1);
}

static uintptr_t signed_field_of(uint32_t instruction, unsigned first, unsigned bits)
{
    uintptr_t sign = (uintptr_t)1 << (bits - 1);
    return (field_of(instruction, first, bits) ^ sign) - sign;
}

static uint32_t destination_of(uint32_t instruction)
{
    return field_of(instruction, 0, 5);
}

static uint32_t source_of(uint32_t instruction)
{
    return field_of(instruction, 5, 5);
}

bool machine_has_shadow_stack(void)
{
    /* CHKFEAT clears the bit if the guarded control stack is on, and is a no-op if it is unknown.
     */
    register uint64_t x16 __asm__("x16") = 1;
    __asm__ volatile("hint 40 // chkfeat x16" : "+r"(x16));
    return x16 == 0;
}

bool machine_follows_call(uintptr_t address)
{
    uint32_t last = address % INSTRUCTION == 0 ? instruction_at(address - INSTRUCTION) : 0;
    return has_form(last, call_direct) || has_form(last, call_indirect) ||
           has_form(last, call_signed);
}

struct code {
    bytes_check *is_readable;
    const void *context;
};

/* Zero is no instruction. */
static uint32_t code_read(struct code code, uintptr_t address)
{
    return address % INSTRUCTION == 0 && code.is_readable(address, INSTRUCTION, code.context)
               ? instruction_at(address)
               : 0;
}

/* The nearest instruction of a form before `address` that sets the register which the instruction
 * there starts from; or zero. */
static uintptr_t code_find_origin(struct code code, uintptr_t address, struct form form)
{
    uint32_t wanted = source_of(code_read(code, address));
    for (size_t back = 1; address && back <= LOAD_REACH; back++) {
        uint32_t instruction = code_read(code, address - back * INSTRUCTION);
        if (has_form(instruction, form) && destination_of(instruction) == wanted)
            return address - back * INSTRUCTION;
    }
    return 0;
}

/* The destination of the indirect call or jump at `branch`, if that comes from a table. */
static uintptr_t through_table(struct code code, uintptr_t branch)
{
    enum { PAGE = 4096 };
    uintptr_t load = code_find_origin(code, branch, load_word);
    uintptr_t page = code_find_origin(code, load, page_address);
    if (!page)
        return 0;
    uint32_t instruction = instruction_at(page);
    uintptr_t pages = signed_field_of(instruction, 5, 19) << 2 | field_of(instruction, 29, 2);
    uintptr_t slot = align_down(page, PAGE) + pages * PAGE +
                     field_of(instruction_at(load), 10, 12) * sizeof(uintptr_t);
    return code.is_readable(slot, sizeof(uintptr_t), code.context) ? *(const uintptr_t *)slot : 0;
}

uintptr_t machine_callee(uintptr_t return_address, bytes_check *is_readable, const void *context)
{
    struct code code = {is_readable, context};
    uintptr_t call = return_address - INSTRUCTION;
    uint32_t instruction = code_read(code, call);
    if (has_form(instruction, call_direct))
        return call + signed_field_of(instruction, 0, 26) * INSTRUCTION;
    return has_form(instruction, call_indirect) ? through_table(code, call) : 0;
}

uintptr_t machine_jump_target(uintptr_t function, bytes_check *is_readable, const void *context)
{
    enum { LONGEST = 6 };
    struct code code = {is_readable, context};
    for (uintptr_t at = function; at - function < LONGEST * INSTRUCTION; at += INSTRUCTION) {
        uint32_t instruction = code_read(code, at);
        if (has_form(instruction, jump_indirect))
            return through_table(code, at);
        if (!has_form(instruction, hint) && !has_form(instruction, page_address) &&
            !has_form(instruction, load_word) && !has_form(instruction, add_constant))
            break;
    }
    return 0;
}

/* GCC puts the size of a frame of over 4K in one of these, and describes what it then does. */
static bool is_for_frame_sizes(uint32_t number)
{
    return number == 12 || number == 13 || number == 16 || number == 17;
}

static enum stack_change stack_change_by(uint32_t instruction)
{
    if (destination_of(instruction) != SP)
        return STACK_FIXED;
    uint32_t source = source_of(instruction);
    if (has_form(instruction, add_constant))
        return source == SP ? STACK_FIXED : source == FP ? STACK_RESIZED : STACK_LOADED;
    if (has_form(instruction, add_register) && source == SP)
        return is_for_frame_sizes(field_of(instruction, 16, 5)) ? STACK_FIXED : STACK_RESIZED;
    return has_form(instruction, add_register) || has_form(instruction, mask_constant)
               ? STACK_LOADED
               : STACK_FIXED;
}

enum stack_change machine_stack_change(uintptr_t start, uintptr_t end)
{
    enum stack_change worst = STACK_FIXED;
    for (uintptr_t at = align_up(start, INSTRUCTION); at + INSTRUCTION <= end; at += INSTRUCTION) {
        enum stack_change change = stack_change_by(instruction_at(at));
        worst = change > worst ? change : worst;
    }
    return worst;
}

/* It knows the plain loads and stores, of single registers, pairs and vectors. */
enum access instruction_access(uintptr_t address)
{
    static const struct form pair = {0x3a000000, 0x28000000};
    static const struct form single = {0x3a000000, 0x38000000};
    static const struct form lanes = {0xbe000000, 0x0c000000};
    static const struct form atomic = {0x3b200c00, 0x38200000};
    uint32_t instruction = instruction_at(address);
    bool is_vector = field_of(instruction, 26, 1);
    if (has_form(instruction, atomic) ||
        !(has_form(instruction, pair) || has_form(instruction, single) ||
          has_form(instruction, lanes)))
        return ACCESS_UNKNOWN;
    return field_of(instruction, 22, has_form(instruction, single) && !is_vector ? 2 : 1)
               ? ACCESS_READ
               : ACCESS_WRITE;
}
