/* Reports of several lines, written from a signal handler or from inside free(). */
#pragma once

#include "report/trace.h"

/* Enough for a line that names a module. */
#define REPORT_LINE_SIZE 1536

/* Runs `print` on a stack of the library's own, since the thread's may be nearly used up. Signals
 * are blocked meanwhile, and another thread's report waits. It is for a process that is about to
 * die, and `print` must not wait for a policy's lock. */
void report_run(void (*print)(void *argument), void *argument);

/* Prints "cling:   ACTION by thread N:" and a line for each frame. */
void report_trace(const char *action, const struct trace *trace);

/* Call in the child of a fork. */
void report_forked(void);
