/* Keeps the heap whole across fork. */
#pragma once

#include <stdbool.h>

/* This goes through libc, and may come back to malloc. */
void fork_handlers_start(void);

/* Makes other threads' forks wait, before they lock the heap, until fork_allow. Returns false if
 * there is no need, and fork_allow must not be called. */
bool fork_exclude(void);
void fork_allow(void);
