/* The waits that fail with EINTR when their thread is stopped; see calls.h. The kernel does not
 * tell how long one had lasted, so its timeout counts from the first stop. */
#pragma once

#include "arch/arch.h"
#include "os/signal_calls.h"

enum wait_kind { WAIT_UNKNOWN, WAIT_ENDLESS, WAIT_TIMED };

enum wait_kind wait_kind(const struct stopped_call *call);

/* Makes the call again, until something other than a stop ends it. */
struct finishing_result wait_finish(const struct stopped_call *call);

/* When a wait for POLLIN or POLLOUT that begins now has lasted for the socket's timeout. */
uint64_t wait_deadline(long descriptor, short event);

/* Returns poll's events, zero if time is up, or -EINTR if a signal handler has run. The thread has
 * `mask` meanwhile, unless that is NULL. */
long wait_until_ready(long descriptor, short event, uint64_t deadline, const signal_mask *mask);

int socket_option(long descriptor, int name);
