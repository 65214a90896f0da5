/* Stops the other threads, with ptrace. That works whatever signals they block, and takes no signal
 * from the program. A thread cannot trace its siblings, so a helper process does, which shares the
 * memory and lasts for one scan. */
#pragma once

#include "collect/reader.h"

/* Returns false if there is no memory. */
bool threads_start(void);

/* Runs `work` while no thread of the process does, perhaps in the helper. The caller has blocked
 * signals and holds every lock. Both return NULL, or else what went wrong. */
const char *threads_stop_for(const char *(*work)(void));

/* The rest is for `work`, and is about the other threads. */

/* Returns false if some registers could not be read. */
bool threads_visit_registers(words_visitor *visit);

/* The lowest address between these that a thread is using for its stack, or `end`. */
uintptr_t threads_lowest_stack(uintptr_t start, uintptr_t end);
