#include "os/signal_calls.h"

#include "base/text.h"
#include "os/file.h"
#include "os/process.h"
#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>

/* The kernel makes the id of a thread's CPU clock from the thread's number, inverted. */
#define CLOCK_TYPE_BITS 3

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

uint32_t thread_number(void)
{
    clockid_t clock;
    return pthread_getcpuclockid(pthread_self(), &clock) ? 0 : ~(uint32_t)clock >> CLOCK_TYPE_BITS;
}

void thread_read_own_name(char name[THREAD_NAME_SIZE])
{
    name[0] = '\0';
    SYSTEM_CALL(prctl, PR_GET_NAME, (long)name);
}

void thread_read_name(uint32_t number, char name[THREAD_NAME_SIZE])
{
    char buffer[sizeof "/proc/self/task/4294967295/comm"];
    struct text path = TEXT_IN(buffer);
    text_add(&path, "/proc/self/task/");
    text_add_decimal(&path, number);
    text_add(&path, "/comm");
    long length = file_read_short(AT_FDCWD, buffer, name, THREAD_NAME_SIZE);
    name[length > 0 ? length - 1 : 0] = '\0'; /* in place of the newline */
}

bool word_is_readable(uintptr_t address)
{
    /* Asked to wake and to move no thread, the kernel only compares the word. */
    long word = (long)(address - address % sizeof(uint32_t));
    long result = SYSTEM_CALL(futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word);
    return result == 0 || result == -EAGAIN;
}
