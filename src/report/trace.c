#include "report/trace.h"

#include "os/signal_calls.h"
#include "site/cursor.h"

static bool trace_add_caller(struct trace *trace, struct cursor *cursor, struct frame_rule rule)
{
    if (!cursor_step(cursor, rule) || cursor->address == 0)
        return false;
    trace->frames[trace->depth++] = cursor->address - 1;
    return trace->depth < TRACE_DEPTH;
}

void trace_of_frame(struct trace *trace, const struct frame *frame)
{
    struct cursor cursor = cursor_above(frame);
    *trace = (struct trace){.thread = thread_number(), .depth = 1, .frames = {cursor.address - 1}};
    struct call *call;
    struct frame_rule rule;
    while ((call = call_at(cursor.address)) && call_frame_rule(call, &rule) &&
           trace_add_caller(trace, &cursor, rule))
        continue;
}

void trace_of_context(struct trace *trace, const ucontext_t *context)
{
    struct cursor cursor = {.address = interrupted_pc(context),
                            .at = interrupted_position(context)};
    *trace = (struct trace){.thread = thread_number(), .depth = 1, .frames = {cursor.address}};
    if (!word_is_readable(cursor.at.sp))
        return;
    cursor.stack.start = align_down(cursor.at.sp, SMALL_PAGE);
    cursor.stack.end = cursor.stack.start + SMALL_PAGE;

    /* Cached rules are no use here: adding one takes locks that this thread may hold. */
    struct frame_rule rule;
    uintptr_t function;
    bool known = frame_rule_read_interrupted(cursor.address, &rule);
    while (known && trace_add_caller(trace, &cursor, rule))
        known = frame_rule_read(cursor.address, &rule, &function);
}
