/* The program's ways to set a signal's action. They go straight on to the next library, except for
 * SIGSEGV and SIGBUS while the library watches for faults. */
#include "report/signals.h"
#include "api/next.h"

typedef sighandler_t signal_function(int number, sighandler_t handler);

static sighandler_t set_handler(signal_function *next, int flags, int number, sighandler_t handler)
{
    if (handler == SIG_ERR || !signals_are_watched(number))
        return next(number, handler);
    struct sigaction old;
    signals_exchange(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, &old);
    return old.sa_handler;
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!signals_are_watched(number))
        return NEXT(sigaction)(number, action, old);
    signals_exchange(number, action, old);
    return 0;
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(NEXT(signal), SA_RESTART, number, handler);
}

/* What signal() means in a program built as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(NEXT(__sysv_signal), (int)(SA_RESETHAND | SA_NODEFER), number, handler);
}
