/* Sheets are shared memory, so fork would leave both sides writing to the same pages. No child
 * inherits them, or their views. Instead the parent copies them before the fork, and the child maps
 * the copy in their place. */
#pragma once

#include "base/compiler.h"

void fork_start(void);

/* The lock is held from the one to the other. */
void fork_prepare(void);
void fork_finish(bool in_child);

/* Whether the sheets have been copied, so that what is put in one now would not reach the child. */
bool fork_is_under_way(void);

/* For a fault in the area. glibc and earlier fork handlers run in the child before ours does; if
 * they are what faulted, this brings the sheets back and returns true. */
bool fork_mend(void);

/* Whether this is a child that no fork handler has run in, and that therefore has no sheets. */
bool fork_was_bypassed(void);
