/* Signals, as the kernel sees them. All of this is async-signal-safe. */
#pragma once

#include "base/compiler.h"

#include <signal.h>

/* Bit n - 1 stands for signal n. */
typedef uint64_t signal_mask;

#define SIGNAL_BIT(number) ((signal_mask)1 << ((number) - 1))

/* A sandbox may answer a forbidden call from a handler. */
#define SIGNALS_THAT_CAN_WAIT (ALL_SIGNALS & ~SIGNAL_BIT(SIGSYS))
#define ALL_SIGNALS (~(signal_mask)0)

/* Sets this thread's mask, and returns the old one. */
signal_mask signal_set_mask(signal_mask mask);

/* Unblocks some signals, and returns the old mask. */
signal_mask signal_unblock(signal_mask signals);

/* glibc's own sigaction, past any that wraps it. */
int signal_set_action(int number, const struct sigaction *action, struct sigaction *old);

/* Sends this thread a signal that it has received, with the same details. */
void signal_send_again(int number, const siginfo_t *info);
