#include "arch/arch.h"

#define WORD sizeof(uintptr_t)
#define SIZE_LIMIT (WORD << FRAME_WORDS_BITS)
#define SAVED_FP_REACH (WORD << (FRAME_SAVED_FP_BITS - 1))

struct frame_rule frame_rule_of_marks(const struct marked_step *marks,
                                      const struct unwind_notes *notes)
{
    bool is_from_sp = marks->sp - MARK_SP < SIZE_LIMIT;
    uint64_t size = marks->sp - (is_from_sp ? MARK_SP : MARK_FP);
    uint64_t return_slot = marks->ip == MARK_LINK ? marks->sp : marks->ip - MARK_LOADED;
    uint64_t saved_return = marks->sp - return_slot;
    uint64_t saved_fp = marks->fp == MARK_FP ? 0 : marks->fp - MARK_LOADED - return_slot;

    /* A call overwrites x30. That it still holds the return address is what hand-written code at
     * the base of a coroutine's stack claims when it says nothing. */
    if (size >= SIZE_LIMIT || saved_return >= SIZE_LIMIT || (marks->is_at_call && !saved_return) ||
        saved_fp + SAVED_FP_REACH >= 2 * SAVED_FP_REACH || (!is_from_sp && !saved_fp) ||
        (size | saved_return | saved_fp) % WORD != 0)
        return (struct frame_rule){0};
    return (struct frame_rule){.size = size / WORD,
                               .saved_fp = (int8_t)(saved_fp / WORD),
                               .saved_return = saved_return / WORD,
                               .kind = is_from_sp ? FRAME_STACK_POINTER : FRAME_FRAME_POINTER,
                               .signing = notes->signing};
}
