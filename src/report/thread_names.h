/* The names of threads, for reports. A live thread's is asked for when it is needed, so taking a
 * trace costs no system call. The names of the latest threads to end are kept. */
#pragma once

#include "os/thread.h"

void thread_names_start(void);

/* Has this thread's name kept when it ends. Call with no lock held. */
void thread_name_keep(void);

/* The name is empty if it is not known. Async-signal-safe. */
void thread_name_find(uint32_t thread, char name[THREAD_NAME_SIZE]);
