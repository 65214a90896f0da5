/* The handler of SIGSEGV and SIGBUS. It is installed only once something watches for faults.
 *
 * From then on it stays first in line: the program's sigaction() sets what the handler passes other
 * faults on to, and the program is shown only its own actions. */
#pragma once

#include "os/signal_calls.h"

#include <ucontext.h>

enum fault_outcome {
    FAULT_FOREIGN, /* it is not the watcher's */
    FAULT_MENDED,  /* the instruction can be tried again */
    FAULT_FATAL,   /* it has been reported; the program's handler runs, and the process dies */
};

typedef enum fault_outcome fault_watcher(int number, const siginfo_t *info,
                                         const ucontext_t *context);

/* Adds a watcher, at start-up. It sees neither signals that are sent nor the faults of the
 * library's guarded accesses, which simply fail. */
void signals_watch(fault_watcher *watcher);

bool signals_are_watched(int number);

/* The program's sigaction(), for a signal that is watched. */
void signals_exchange(int number, const struct sigaction *action, struct sigaction *old);

/* Call in the child of a fork. */
void signals_forked(void);
