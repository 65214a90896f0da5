/* Facts about the process. All of this works before libc's own constructors have run. */
#pragma once

#include "base/compiler.h"

/* An environment variable, or NULL. A setuid or setgid program has none. */
const char *process_environment(const char *name);

long process_id(void);

uint64_t process_random(void);

/* The end of the addresses that the kernel hands out and the heap may use: a power of two. */
uintptr_t process_address_end(void);

/* The soft limit on a resource, such as RLIMIT_AS. */
size_t process_limit(int resource);

/* Runs `action` while no file can be opened. That would make other threads fail too, so a process
 * that has any just runs it. */
void process_run_without_files(void (*action)(void));
