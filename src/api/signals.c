/* The program's ways to set a signal's action. They go straight on to the next library, except for
 * SIGSEGV and SIGBUS while the library watches for faults. */
#include "report/signals.h"

#include <dlfcn.h>

typedef int sigaction_function(int number, const struct sigaction *action, struct sigaction *old);
typedef sighandler_t signal_function(int number, sighandler_t handler);

enum { NEXT_SIGACTION, NEXT_SIGNAL, NEXT_SYSV_SIGNAL, NEXT_COUNT };

static void *next(int which)
{
    static const char *const names[NEXT_COUNT] = {"sigaction", "signal", "__sysv_signal"};
    static _Atomic(void *) functions[NEXT_COUNT];
    if (!LOAD(functions[which]))
        STORE(functions[which], dlsym(RTLD_NEXT, names[which]));
    return LOAD(functions[which]);
}

/* The first call may come from a signal handler, where dlsym is not safe. */
__attribute__((constructor)) static void find_next_functions(void)
{
    for (int which = 0; which < NEXT_COUNT; which++)
        next(which);
}

static sighandler_t set_handler(int which, int flags, int number, sighandler_t handler)
{
    if (handler == SIG_ERR || !signals_are_watched(number))
        return ((signal_function *)next(which))(number, handler);
    struct sigaction old;
    signals_exchange(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, &old);
    return old.sa_handler;
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!signals_are_watched(number))
        return ((sigaction_function *)next(NEXT_SIGACTION))(number, action, old);
    signals_exchange(number, action, old);
    return 0;
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(NEXT_SIGNAL, SA_RESTART, number, handler);
}

/* What signal() means in a program built as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(NEXT_SYSV_SIGNAL, (int)(SA_RESETHAND | SA_NODEFER), number, handler);
}
