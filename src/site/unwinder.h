/* What differs between the libunwind that is linked in and the system's shared one. The build takes
 * one of unwinder_private.c and unwinder_system.c. Only frame_rule.c calls these. */
#pragma once

/* Does what cannot wait for the first step. Call before there are threads. */
void unwinder_start(void);

/* Call before each step, under the lock that covers it. */
void unwinder_begin_step(void);
