#include "report/trace.h"

#include "os/signal_calls.h"
#include "site/cursor.h"

/* Unlike cursor_step this leaves probes alone. It refuses a frame that does not lead upward. */
static bool step(struct cursor *cursor, struct frame_rule rule)
{
    if (rule.kind == FRAME_NONE || (rule.kind != FRAME_STACK_POINTER && cursor->fp < cursor->sp))
        return false;
    uintptr_t end = cursor_frame_end(cursor, rule);
    if (end <= cursor->sp)
        return false;
    if (rule.kind == FRAME_REALIGNED)
        cursor->fp = *(const uintptr_t *)cursor->fp;
    else if (rule.saved_fp)
        cursor->fp = *(const uintptr_t *)(end - rule.saved_fp);
    cursor->sp = end;
    cursor->address = probe_see_through(((const uintptr_t *)end)[-1]);
    return cursor->address != 0;
}

void trace_of_frame(struct trace *trace, const struct frame *frame)
{
    *trace = (struct trace){.thread = thread_number()};
    struct cursor cursor = cursor_above(frame);
    struct call *call;
    struct frame_rule rule;
    do
        trace->frames[trace->depth++] = cursor.address - 1;
    while (trace->depth < TRACE_DEPTH && (call = call_at(cursor.address)) &&
           call_frame_rule(call, &rule) && step(&cursor, rule));
}

static bool step_is_safe(const struct cursor *cursor, struct frame_rule rule)
{
    if (rule.kind == FRAME_REALIGNED &&
        !(word_is_readable(cursor->fp) && word_is_readable(cursor->fp + (uintptr_t)rule.offset)))
        return false;
    uintptr_t end = cursor_frame_end(cursor, rule);
    return word_is_readable(end - sizeof end) &&
           (!rule.saved_fp || word_is_readable(end - rule.saved_fp));
}

void trace_of_context(struct trace *trace, const ucontext_t *context)
{
    struct cursor cursor = {interrupted_pc(context), interrupted_sp(context),
                            interrupted_fp(context)};
    *trace = (struct trace){.thread = thread_number(), .depth = 1, .frames = {cursor.address}};

    /* Cached rules are no use here: adding one takes locks that this thread may hold. */
    struct frame_rule rule;
    bool known = frame_rule_read_interrupted(cursor.address, &rule);
    while (known && trace->depth < TRACE_DEPTH && step_is_safe(&cursor, rule) &&
           step(&cursor, rule)) {
        trace->frames[trace->depth++] = cursor.address - 1;
        known = frame_rule_read(cursor.address, &rule);
    }
}
