/* Walks this thread's stack by frame rules. */
#pragma once

#include "site/call.h"
#include "site/probe.h"

/* A function, stopped at a call. */
struct cursor {
    uintptr_t address; /* where the call returns to */
    uintptr_t sp;      /* as they will be then */
    uintptr_t fp;
};

/* The caller of the function whose frame this is. */
static inline struct cursor cursor_above(const struct frame *frame)
{
    return (struct cursor){probe_see_through(frame->return_address), (uintptr_t)(frame + 1),
                           frame->saved_frame_pointer};
}

/* The end of the function's frame, by a rule that is not FRAME_NONE. */
static inline uintptr_t cursor_frame_end(const struct cursor *cursor, struct frame_rule rule)
{
    uintptr_t address =
        (rule.kind == FRAME_STACK_POINTER ? cursor->sp : cursor->fp) + (uintptr_t)rule.offset;
    return rule.kind == FRAME_REALIGNED ? *(const uintptr_t *)address : address;
}

static inline uintptr_t *cursor_return_slot(const struct cursor *cursor, struct frame_rule rule)
{
    return (uintptr_t *)cursor_frame_end(cursor, rule) - 1;
}

static inline void cursor_step_by(struct cursor *cursor, struct frame_rule rule)
{
    uintptr_t end = cursor_frame_end(cursor, rule);
    if (rule.kind == FRAME_REALIGNED)
        cursor->fp = *(const uintptr_t *)cursor->fp;
    else if (rule.saved_fp)
        cursor->fp = *(const uintptr_t *)(end - rule.saved_fp);
    cursor->sp = end;
    cursor->address = probe_read_slot((uintptr_t *)end - 1);
}

/* Moves to the caller, if there is a rule for that. Call with no lock held. */
static inline bool cursor_step(struct cursor *cursor)
{
    struct call *call = call_at(cursor->address);
    struct frame_rule rule;
    if (!call || !call_frame_rule(call, &rule) || rule.kind == FRAME_NONE)
        return false;
    cursor_step_by(cursor, rule);
    return true;
}
