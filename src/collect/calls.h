/* Keeps a stop from showing in the system call that a thread was in. The kernel resumes most calls
 * by itself. Some waits fail with EINTR instead, and a transfer that is partly done returns its
 * count so far. The thread is made to finish those before it goes back to the program. */
#pragma once

#include "arch/arch.h"

/* For a thread that has just stopped. Returns whether the registers have been changed. */
bool call_mend(struct user_regs_struct *registers);
