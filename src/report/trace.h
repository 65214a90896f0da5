/* Stack traces. They are taken by frame rules, so they need no frame pointers, and end where the
 * unwind information does, or else at trace_depth. */
#pragma once

#include "arch/arch.h"
#include "os/options.h"

#include <ucontext.h>

struct trace {
    uint32_t thread;
    uint16_t depth;
    uint16_t is_cut;    /* there were more frames */
    uintptr_t frames[]; /* each within its instruction, innermost first */
};

static inline size_t trace_size(size_t depth)
{
    return sizeof(struct trace) + depth * sizeof(uintptr_t);
}

/* Room for a trace until the function returns. A small trace_depth spares a small stack. */
#define TRACE_ON_STACK() ((struct trace *)__builtin_alloca(trace_size(options.trace_depth)))

/* Starts at the caller of the function whose frame this is. Call with no lock held. */
void trace_of_frame(struct trace *trace, const struct frame *frame);

/* Starts where this thread was interrupted. It is async-signal-safe and trusts nothing on the
 * stack, but wants the room that report_run gives. */
void trace_of_context(struct trace *trace, const ucontext_t *context);
