#include "report/trace.h"

#include "report/thread_names.h"
#include "site/cursor.h"

#include <string.h>

#define HINT_BITS 8

/* A sample finds the processor's caches cold, and each step of a walk waits for the rule before it.
 * These lie close together. They are checked against their calls, but no step waits for that. */
SPARSE static struct hint {
    _Atomic(struct call *) call;
    _Atomic uint64_t frame_rule;
} hints[1 << HINT_BITS];

ALWAYS_INLINE bool rule_at(uintptr_t address, struct frame_rule *rule)
{
    struct hint *hint = &hints[address * GOLDEN_RATIO >> (64 - HINT_BITS)];
    struct call *call = ACQUIRE(hint->call);
    uint64_t packed = LOAD(hint->frame_rule);
    memcpy(rule, &packed, sizeof *rule);
    if (call && LOAD(call->address) == address && !LOAD(call->unloaded) &&
        LOAD(call->frame_rule) == packed)
        return true;
    if (!(call = call_at(address)) || !call_frame_rule(call, rule))
        return false;
    STORE(hint->frame_rule, LOAD(call->frame_rule));
    PUBLISH(hint->call, call);
    return true;
}

ALWAYS_INLINE bool trace_add_caller(struct trace *trace, struct cursor *cursor,
                                    struct frame_rule rule)
{
    if (!cursor_step(cursor, rule) || cursor->address == 0)
        return false;
    trace->is_cut = trace->depth == options.trace_depth;
    if (!trace->is_cut)
        trace->frames[trace->depth++] = cursor->address - 1;
    return !trace->is_cut;
}

static void trace_begin(struct trace *trace, uintptr_t address)
{
    *trace = (struct trace){.thread = thread_number(), .depth = 1};
    trace->frames[0] = address;
}

void trace_of_frame(struct trace *trace, const struct frame *frame)
{
    struct cursor cursor = cursor_above(frame);
    trace_begin(trace, cursor.address - 1);
    thread_name_keep();
    struct frame_rule rule;
    while (rule_at(cursor.address, &rule) && trace_add_caller(trace, &cursor, rule))
        continue;
}

void trace_of_context(struct trace *trace, const ucontext_t *context)
{
    struct cursor cursor = {.address = interrupted_pc(context),
                            .at = interrupted_position(context)};
    trace_begin(trace, cursor.address);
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
