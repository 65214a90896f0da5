/* The blocking transfers that return a short count when their thread is stopped; see calls.h. */
#pragma once

#include "arch/arch.h"

/* Whether the call has moved less than it would have gone on waiting for. */
bool transfer_is_cut_short(const struct stopped_call *call);

/* Moves the rest, until something other than a stop ends it. Returns the whole call's count. */
long transfer_finish(const struct stopped_call *call);
