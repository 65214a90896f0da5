/* on_trap=continue: tells a repeat of a bug from a new one, and counts both. It takes no lock. */
#pragma once

#include "report/trace.h"

/* A process reports at most this many. */
#define BUGS_MAX 256

/* Counts a stale access to one more object. Returns the bug's number, from one, if it is new, and
 * otherwise zero. A trace may have no frames. */
size_t bugs_count(const struct trace *access, const struct trace *freed);
