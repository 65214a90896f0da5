#include "collect/waits.h"

#include "os/clock.h"
#include "os/system.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/time.h>

#define FOR_EVER UINT64_MAX

struct wait {
    bool is_known;
    uint64_t microseconds;
    long result; /* of a timeout */
};

static struct wait wait_for(time_t seconds, long microseconds, long result)
{
    return (struct wait){
        true, seconds > INT32_MAX ? FOR_EVER : (uint64_t)(seconds * 1000000 + microseconds),
        result};
}

static struct wait wait_in_milliseconds(int timeout)
{
    return timeout < 0 ? (struct wait){true, FOR_EVER, 0} : wait_for(0, timeout * 1000L, 0);
}

/* The kernel has read it already. */
static struct wait wait_in_timespec(long address, long result)
{
    const struct timespec *timeout = (const struct timespec *)address;
    return timeout ? wait_for(timeout->tv_sec, timeout->tv_nsec / 1000 + 1, result)
                   : (struct wait){true, FOR_EVER, 0};
}

static struct wait wait_on_socket(long descriptor, int option, long result)
{
    struct timeval timeout = {0};
    socklen_t size = sizeof timeout;
    SYSTEM_CALL(getsockopt, descriptor, SOL_SOCKET, option, (long)&timeout, (long)&size);
    return timerisset(&timeout) ? wait_for(timeout.tv_sec, timeout.tv_usec, result)
                                : (struct wait){0};
}

static struct wait wait_of(const struct stopped_call *call)
{
    const long *arguments = call->arguments;
    switch (call->number) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return wait_in_milliseconds((int)arguments[3]);
    case SYS_epoll_pwait2:
        return wait_in_timespec(arguments[3], 0);
    case SYS_io_getevents:
        return wait_in_timespec(arguments[4], 0);
    case SYS_rt_sigtimedwait:
        return wait_in_timespec(arguments[2], -EAGAIN);
    case SYS_semtimedop:
        return wait_in_timespec(arguments[3], -EAGAIN);
    case SYS_semop:
        return wait_in_timespec(0, 0);
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
        return wait_on_socket(arguments[0], SO_RCVTIMEO, -EAGAIN);
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
        return wait_on_socket(arguments[0], SO_SNDTIMEO, -EAGAIN);
    case SYS_connect:
        return wait_on_socket(arguments[0], SO_SNDTIMEO, -EINPROGRESS);
    default:
        return (struct wait){0};
    }
}

bool wait_mend(struct user_regs_struct *registers, uint64_t *since)
{
    struct stopped_call call = stopped_call_of(registers);
    struct wait wait = call.result == -EINTR ? wait_of(&call) : (struct wait){0};
    if (!wait.is_known)
        return false;
    uint64_t now = clock_microseconds();
    if (!call.is_repeated || !*since)
        *since = now;
    if (now - *since >= wait.microseconds)
        stopped_call_return(registers, wait.result);
    else
        stopped_call_repeat(registers);
    return true;
}
