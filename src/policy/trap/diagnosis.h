/* Says what a stale pointer pointed to, and how it came to be stale. */
#pragma once

#include "report/signals.h"
#include "report/trace.h"

/* A fault_watcher. */
enum fault_outcome diagnose_fault(int number, const siginfo_t *info, const ucontext_t *context);

/* If a pointer that `frame`'s function was given leads to a freed object, reports that and aborts.
 * The headline is such as "double free of". */
void diagnose_call(const char *headline, const char *action, const char *pointer,
                   const struct frame *frame);
