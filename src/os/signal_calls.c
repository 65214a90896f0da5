#include "os/signal_calls.h"

#include "os/process.h"
#include "os/system.h"

extern int libc_sigaction(int, const struct sigaction *, struct sigaction *) __asm__("__sigaction");

signal_mask signal_set_mask(signal_mask mask)
{
    signal_mask old = 0;
    SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, (long)&mask, (long)&old, sizeof mask);
    return old;
}

signal_mask signal_unblock(signal_mask signals)
{
    signal_mask old = 0;
    SYSTEM_CALL(rt_sigprocmask, SIG_UNBLOCK, (long)&signals, (long)&old, sizeof signals);
    return old;
}

int signal_set_action(int number, const struct sigaction *action, struct sigaction *old)
{
    return libc_sigaction(number, action, old);
}

void signal_send_again(int number, const siginfo_t *info)
{
    SYSTEM_CALL(rt_tgsigqueueinfo, process_id(), SYSTEM_CALL(gettid, 0), number, (long)info);
}
