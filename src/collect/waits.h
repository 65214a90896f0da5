/* Most system calls go on by themselves after their thread has been stopped. The few that fail with
 * EINTR instead are made again here. Their timeouts then start anew, so one that has been repeated
 * for long enough is made to time out. */
#pragma once

#include "arch/arch.h"

/* For a thread that has just stopped. `*since` belongs to the thread, and lasts from one scan to
 * the next. Returns whether the registers have been changed. */
bool wait_mend(struct user_regs_struct *registers, uint64_t *since);
