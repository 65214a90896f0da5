/* Walks the stack that this thread is running on, by frame rules. It reads no word beyond a hole,
 * whatever a rule or a saved frame pointer says. */
#pragma once

#include "os/stack.h"
#include "os/vm.h"
#include "site/call.h"
#include "site/probe.h"

/* A function, stopped at a call. */
struct cursor {
    uintptr_t address; /* where the call returns to */
    struct frame_position at;
    struct stack_span stack;

    /* A frame on the way here may have led to a neighbouring stack. What lies there can be read
     * now, but must not be written, nor read again without a check. */
    bool is_doubtful;

    bool has_skipped; /* frames that are no part of the site's path */
};

/* The caller of the function whose frame this is. */
ALWAYS_INLINE struct cursor cursor_above(const struct frame *frame)
{
    struct frame_position at = frame_caller(frame);
    return (struct cursor){
        .address = probe_see_through(frame->return_address),
        .at = at,
        .stack = {.start = align_down(frame_base(frame), SMALL_PAGE),
                  .end = align_up(at.sp, SMALL_PAGE)},
    };
}

ALWAYS_INLINE bool cursor_can_read(uintptr_t address, void *context)
{
    struct stack_span *stack = context;
    return LIKELY(address >= stack->start && address <= stack->end - sizeof(uintptr_t)) ||
           stack_span_extend(stack, address);
}

/* Moves to the caller. Returns false, with the cursor where it was, if that cannot be reached. */
ALWAYS_INLINE bool cursor_step(struct cursor *cursor, struct frame_rule rule)
{
    if (UNLIKELY(!frame_step(&cursor->at, rule, cursor_can_read, &cursor->stack)))
        return false;
    if (UNLIKELY(!frame_is_aligned(&cursor->at) ||
                 (rule.may_switch && !stack_span_claim(&cursor->stack))))
        cursor->is_doubtful = true;
    cursor->address = probe_see_through(frame_return_address(&cursor->at));
    return true;
}
