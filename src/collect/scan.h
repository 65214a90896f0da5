/* Looks for pointers to the suspects: in registers, in the program's mappings and in the heap. */
#pragma once

#include "collect/suspects.h"

/* Returns false if there is no memory. */
bool scan_start(void);

/* Whether nothing below this thread's stack pointer can be in use. A coroutine or a signal handler
 * may have its stack inside another. Call with no lock held. */
bool scan_stack_is_plain(void);

/* Gathers the suspects and marks them, while no thread runs. The caller has blocked signals
 * and holds every lock. Returns NULL, or else why a pointer may have been missed. */
const char *scan(enum cold_spans cold, bool stack_is_plain);
