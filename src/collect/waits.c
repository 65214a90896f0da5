#include "collect/waits.h"

#include "base/bits.h"
#include "os/clock.h"
#include "os/system.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

#define MILLION 1000000

/* In microseconds. It outlasts any machine, and still fits when the time is added. */
#define FOR_EVER ((uint64_t)1 << 60)

#define URING_HAS_FURTHER_ARGUMENTS 8 /* IORING_ENTER_EXT_ARG, which may give a timeout */

struct wait {
    enum { OF_NOTHING, IN_MILLISECONDS, IN_TIMESPEC, OF_SOCKET } timeout;
    int argument; /* that holds the timeout */
    short event;  /* that the socket waits for */
};

static struct wait wait_of(long number)
{
    switch (number) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return (struct wait){IN_MILLISECONDS, .argument = 3};
    case SYS_rt_sigtimedwait:
        return (struct wait){IN_TIMESPEC, .argument = 2};
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return (struct wait){IN_TIMESPEC, .argument = 3};
    case SYS_io_getevents:
        return (struct wait){IN_TIMESPEC, .argument = 4};
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
        return (struct wait){OF_SOCKET, .event = POLLIN};
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_connect:
        return (struct wait){OF_SOCKET, .event = POLLOUT};
    default:
        return (struct wait){0};
    }
}

static uint64_t duration_of(time_t seconds, long microseconds)
{
    return seconds > INT32_MAX ? FOR_EVER : (uint64_t)(seconds * MILLION + microseconds);
}

int socket_option(long descriptor, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    SYSTEM_CALL(getsockopt, descriptor, SOL_SOCKET, name, (long)&value, (long)&size);
    return value;
}

static uint64_t socket_timeout(long descriptor, short event)
{
    struct timeval timeout = {0};
    socklen_t size = sizeof timeout;
    SYSTEM_CALL(getsockopt, descriptor, SOL_SOCKET, event == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO,
                (long)&timeout, (long)&size);
    return timerisset(&timeout) ? duration_of(timeout.tv_sec, timeout.tv_usec) : FOR_EVER;
}

static uint64_t timeout_of(const struct stopped_call *call, struct wait wait)
{
    long argument = call->arguments[wait.argument];
    if (wait.timeout == IN_MILLISECONDS && (int)argument >= 0)
        return duration_of(0, (int)argument * 1000L);
    const struct timespec *time = (const struct timespec *)argument; /* the kernel has read it */
    if (wait.timeout == IN_TIMESPEC && time)
        return duration_of(time->tv_sec, (time->tv_nsec + 999) / 1000);
    return wait.timeout == OF_SOCKET ? socket_timeout(argument, wait.event) : FOR_EVER;
}

enum wait_kind wait_kind(const struct stopped_call *call)
{
    struct wait wait = wait_of(call->number);
    if (timeout_of(call, wait) != FOR_EVER)
        return WAIT_TIMED;
    /* A transfer without a timeout is resumed by the kernel, so its EINTR has another cause. */
    bool is_endless =
        wait.timeout == IN_MILLISECONDS || wait.timeout == IN_TIMESPEC ||
        call->number == SYS_semop ||
        (call->number == SYS_io_uring_enter && !(call->arguments[3] & URING_HAS_FURTHER_ARGUMENTS));
    return is_endless ? WAIT_ENDLESS : WAIT_UNKNOWN;
}

static struct timespec time_until(uint64_t deadline)
{
    uint64_t left = deadline - min_size(deadline, clock_microseconds());
    return (struct timespec){(time_t)(left / MILLION), (long)(left % MILLION * 1000)};
}

uint64_t wait_deadline(long descriptor, short event)
{
    return clock_microseconds() + socket_timeout(descriptor, event);
}

long wait_until_ready(long descriptor, short event, uint64_t deadline, const signal_mask *mask)
{
    struct timespec left = time_until(deadline);
    if (!left.tv_sec && !left.tv_nsec)
        return 0;
    struct pollfd watched = {(int)descriptor, event, 0};
    long result = SYSTEM_CALL(ppoll, (long)&watched, 1, (long)&left, (long)mask, sizeof *mask);
    return result > 0 ? watched.revents : result;
}

/* A local connection is made at once or not at all. */
static long result_of_expiry(const struct stopped_call *call)
{
    bool goes_on =
        call->number == SYS_connect && socket_option(call->arguments[0], SO_DOMAIN) != AF_UNIX;
    return goes_on ? -EINPROGRESS : -EAGAIN;
}

static struct finishing_result wait_again(const struct stopped_call *call, struct wait wait,
                                          uint64_t deadline)
{
    long arguments[COUNT_OF(call->arguments)];
    memcpy(arguments, call->arguments, sizeof arguments);
    struct timespec left = time_until(deadline);
    if (wait.timeout == IN_MILLISECONDS) {
        arguments[wait.argument] = left.tv_sec * 1000 + (left.tv_nsec + MILLION - 1) / MILLION;
    } else if (wait.timeout == IN_TIMESPEC) {
        arguments[wait.argument] = (long)&left;
    } else {
        long events = wait_until_ready(arguments[0], wait.event, deadline, NULL);
        if (events == 0 || events == -EINTR)
            return (struct finishing_result){events ? events : result_of_expiry(call), false};
    }
    return finishing_call(call->number, arguments);
}

struct finishing_result wait_finish(const struct stopped_call *call)
{
    struct wait wait = wait_of(call->number);
    uint64_t deadline = clock_microseconds() + timeout_of(call, wait);
    struct finishing_result result;
    do
        result = wait_again(call, wait, deadline);
    while (result.value == -EINTR && result.was_stopped);
    return result;
}
