/* Stack traces. They are taken by frame rules, so they need no frame pointers, and end where the
 * unwind information does. */
#pragma once

#include "arch/arch.h"

#include <ucontext.h>

#define TRACE_DEPTH 16

struct trace {
    uint32_t thread;
    uint32_t depth;
    uintptr_t frames[TRACE_DEPTH]; /* each within its instruction, innermost first */
};

/* Starts at the caller of the function whose frame this is. Call with no lock held. */
void trace_of_frame(struct trace *trace, const struct frame *frame);

/* Starts where this thread was interrupted. It is async-signal-safe and trusts nothing on the
 * stack, but wants the room that report_run gives. */
void trace_of_context(struct trace *trace, const ucontext_t *context);
