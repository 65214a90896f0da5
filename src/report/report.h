/* Reports of several lines, written from a signal handler or from inside free(). The process may
 * go on afterwards. Each has a stack and a buffer to itself, so none holds a lock. */
#pragma once

#include "base/text.h"
#include "report/trace.h"

/* Enough for a line that names a module. */
#define REPORT_LINE_SIZE 1536

struct report;

/* Runs `write` on a stack of the library's own, since the thread's may be nearly used up, with
 * signals blocked. The stacks go out in one piece, so that they mix with no other output. */
void report_run(void (*write)(struct report *report, void *argument), void *argument);

void report_line(struct report *report, const struct text *line);

/* A line of "cling: " and the message. */
void report_message(struct report *report, const char *message);

/* Adds "cling:   ACTION by thread N:" and a line for each frame. */
void report_trace(struct report *report, const char *action, const struct trace *trace);

/* Adds a line with the name of each thread that has had a trace. */
void report_thread_names(struct report *report);

/* Call in the child of a fork. */
void report_forked(void);
