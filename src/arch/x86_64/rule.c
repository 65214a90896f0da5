#include "arch/arch.h"

static struct frame_rule rule_of(enum frame_rule_kind kind, uint64_t offset, uint64_t saved_fp)
{
    return (struct frame_rule){
        .offset = (int32_t)offset, .saved_fp = (uint16_t)saved_fp, .kind = kind};
}

struct frame_rule frame_rule_of_marks(const struct marked_step *marks,
                                      const struct unwind_notes *notes)
{
    (void)notes;
    const struct frame_rule none = {0};
    uint64_t sp = marks->sp;
    if (marks->ip != sp - sizeof(uintptr_t) + MARK_LOADED)
        return none;
    if (sp == marks->first_load + MARK_LOADED && MARK_FP - marks->first_load < FRAME_MAX &&
        marks->fp == MARK_FP + MARK_LOADED)
        return rule_of(FRAME_REALIGNED, marks->first_load - MARK_FP, 0);

    uint64_t saved_fp = marks->fp == MARK_FP ? 0 : sp + MARK_LOADED - marks->fp;
    if (saved_fp > UINT16_MAX)
        return none;
    /* A frame of just the return address cannot make an aligned call. It is what hand-written
     * code at the base of a coroutine's stack claims when it says nothing. */
    if (sp - MARK_SP < FRAME_MAX && sp - MARK_SP > (marks->is_at_call ? sizeof(uintptr_t) : 0))
        return rule_of(FRAME_STACK_POINTER, sp - MARK_SP, saved_fp);
    if (sp - MARK_FP < FRAME_MAX && saved_fp)
        return rule_of(FRAME_FRAME_POINTER, sp - MARK_FP, saved_fp);
    return none;
}
