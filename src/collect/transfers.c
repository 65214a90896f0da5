#include "collect/transfers.h"

#include "base/bits.h"
#include "collect/waits.h"
#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

/* The kernel moves no more in one call. */
#define TRANSFER_MAX 0x7ffff000

/* With any other flag a call does not wait, or two calls differ from one. */
#define DIVISIBLE_FLAGS (MSG_NOSIGNAL | MSG_MORE | MSG_DONTROUTE | MSG_WAITALL | MSG_CMSG_CLOEXEC)

/* What is to be moved, as a list of pieces. */
struct transfer {
    long number; /* of the call that moves a piece, or negative if a short count is usual */
    short event; /* that it waits for */
    int flags;
    const struct iovec *pieces; /* or NULL if the call's own arguments give the only one */
    size_t piece_count;
    struct iovec only;
};

enum file { FILE_OTHER, FILE_REGULAR, FILE_PIPE, FILE_STREAM, FILE_DATAGRAMS, FILE_GENERATOR };

static enum file file_of_device(long descriptor, dev_t device)
{
    enum { MEMORY = 1, ZERO = 5, RANDOM = 8, URANDOM = 9 };
    if (device == makedev(MEMORY, ZERO) || device == makedev(MEMORY, RANDOM) ||
        device == makedev(MEMORY, URANDOM))
        return FILE_GENERATOR;
    /* A terminal takes bytes as a pipe does. Other devices may take records. */
    return SYSTEM_CALL(ioctl, descriptor, TCGETS, (long)&(struct termios){0}) == 0 ? FILE_PIPE
                                                                                   : FILE_OTHER;
}

static enum file file_of(long descriptor)
{
    struct stat status = {0};
    if (SYSTEM_CALL(fcntl, descriptor, F_GETFL) & (O_NONBLOCK | O_DIRECT))
        return FILE_OTHER;
    SYSTEM_CALL(newfstatat, descriptor, (long)"", (long)&status, AT_EMPTY_PATH);
    if (S_ISSOCK(status.st_mode))
        return socket_option(descriptor, SO_TYPE) == SOCK_STREAM ? FILE_STREAM : FILE_DATAGRAMS;
    if (S_ISCHR(status.st_mode))
        return file_of_device(descriptor, status.st_rdev);
    if (S_ISFIFO(status.st_mode))
        return FILE_PIPE;
    return S_ISREG(status.st_mode) ? FILE_REGULAR : FILE_OTHER;
}

/* The transfer as the call's arguments give it. */
static struct transfer transfer_asked(const struct stopped_call *call)
{
    const long *arguments = call->arguments;
    struct iovec buffer = {(void *)arguments[1], (size_t)arguments[2]};
    const struct msghdr *message = buffer.iov_base;
    switch (call->number) {
    case SYS_write:
        return (struct transfer){SYS_write, POLLOUT, .only = buffer};
    case SYS_writev:
        return (struct transfer){SYS_write, POLLOUT, .pieces = buffer.iov_base, buffer.iov_len};
    case SYS_read:
    case SYS_pread64:
        return (struct transfer){SYS_read, POLLIN, .only = buffer};
    case SYS_readv:
        return (struct transfer){SYS_read, POLLIN, .pieces = buffer.iov_base, buffer.iov_len};
    case SYS_sendto:
    case SYS_sendmmsg:
        return (struct transfer){call->number, POLLOUT, (int)arguments[3], .only = buffer};
    case SYS_recvfrom:
    case SYS_recvmmsg:
        return (struct transfer){call->number, POLLIN, (int)arguments[3], .only = buffer};
    case SYS_sendmsg: /* its control data went with the first byte */
        return (struct transfer){SYS_sendto,          POLLOUT, (int)arguments[2], message->msg_iov,
                                 message->msg_iovlen, {0}};
    case SYS_recvmsg: /* the size of its buffer for control data has been overwritten */
        return (struct transfer){message->msg_control ? -1 : SYS_recvfrom,
                                 POLLIN,
                                 (int)arguments[2],
                                 message->msg_iov,
                                 message->msg_iovlen,
                                 {0}};
    case SYS_sendfile:
        return (struct transfer){SYS_sendfile, POLLOUT, .only.iov_len = (size_t)arguments[3]};
    case SYS_getrandom:
        return (struct transfer){SYS_getrandom,
                                 .only = {(void *)arguments[0], (size_t)arguments[1]}};
    default:
        return (struct transfer){.number = -1};
    }
}

static bool is_in_messages(const struct transfer *transfer)
{
    return transfer->number == SYS_sendmmsg || transfer->number == SYS_recvmmsg;
}

/* What is left of the piece that `offset` lies in. Past the end, that is empty. */
static struct iovec transfer_piece(const struct transfer *transfer, size_t offset)
{
    const struct iovec *pieces = transfer->pieces ? transfer->pieces : &transfer->only;
    size_t count = transfer->pieces ? transfer->piece_count : 1;
    size_t unit = is_in_messages(transfer) ? sizeof(struct mmsghdr) : 1;
    size_t allowed = TRANSFER_MAX - min_size(offset, TRANSFER_MAX);
    for (size_t i = 0; i < count; offset -= pieces[i++].iov_len)
        if (offset < pieces[i].iov_len)
            return (struct iovec){(void *)((uintptr_t)pieces[i].iov_base + offset * unit),
                                  min_size(pieces[i].iov_len - offset, allowed)};
    return (struct iovec){0};
}

static bool file_has_more(long descriptor, const off_t *offset)
{
    struct stat status = {0};
    SYSTEM_CALL(newfstatat, descriptor, (long)"", (long)&status, AT_EMPTY_PATH);
    return (offset ? *offset : SYSTEM_CALL(lseek, descriptor, 0, SEEK_CUR)) < status.st_size;
}

/* recvmmsg writes back what is left of its timeout. */
static bool has_time_left(const struct timespec *timeout)
{
    return !timeout || timeout->tv_sec || timeout->tv_nsec;
}

/* Whether anything but its count has ended the call. */
static bool has_ended(const struct stopped_call *call)
{
    const long *arguments = call->arguments;
    if (call->number == SYS_sendfile)
        return !file_has_more(arguments[1], (const off_t *)arguments[2]);
    return call->number == SYS_recvmmsg && !has_time_left((const struct timespec *)arguments[4]);
}

/* Whether the transfer waits until it is complete. It may change to a more fitting call. */
static bool transfer_fit(struct transfer *transfer, long descriptor)
{
    if (transfer->number == SYS_getrandom)
        return true;
    bool may_peek = transfer->number == SYS_recvfrom && !transfer->pieces;
    if (transfer->flags & ~(DIVISIBLE_FLAGS | (may_peek ? MSG_PEEK : 0)))
        return false;
    enum file file = file_of(descriptor);
    switch (transfer->number) {
    case SYS_write:
    case SYS_sendto:
        if (file != FILE_STREAM)
            return file == FILE_PIPE;
        /* A socket raises SIGPIPE only in a call that has sent nothing. */
        transfer->number = SYS_sendto;
        transfer->flags |= MSG_NOSIGNAL;
        return true;
    case SYS_read:
        return file == FILE_GENERATOR;
    case SYS_recvfrom:
        return file == FILE_STREAM && transfer->flags & MSG_WAITALL;
    case SYS_sendfile:
        return file == FILE_STREAM || file == FILE_REGULAR;
    default:
        return file == FILE_DATAGRAMS;
    }
}

static bool transfer_find(const struct stopped_call *call, struct transfer *transfer)
{
    *transfer = transfer_asked(call);
    return transfer->number >= 0 && transfer_piece(transfer, (size_t)call->result).iov_len &&
           transfer_fit(transfer, call->arguments[0]) && !has_ended(call);
}

bool transfer_is_cut_short(const struct stopped_call *call)
{
    return transfer_find(call, &(struct transfer){0});
}

/* An interrupted recvmmsg leaves the interruption as the socket's error. Returns whether that, or
 * nothing, was all that it had. */
static bool forget_interruption(long descriptor)
{
    enum { ERESTARTSYS = 512 };
    int error = socket_option(descriptor, SO_ERROR);
    return error == 0 || error == EINTR || error == ERESTARTSYS;
}

/* An error stays with the socket, for the program's next call. */
static bool is_broken(const struct transfer *transfer, long descriptor, long events)
{
    if (!(events & POLLERR) || is_in_messages(transfer))
        return events & POLLERR;
    int unread = 0;
    if (transfer->event == POLLIN)
        SYSTEM_CALL(ioctl, descriptor, FIONREAD, (long)&unread);
    return events & POLLHUP && !unread;
}

/* The waiting is done here, where any signal handler ends it, as it ends a transfer that has begun.
 * Returns whether to go on. */
static bool transfer_await(const struct transfer *transfer, long descriptor, uint64_t deadline,
                           signal_mask mask)
{
    if (transfer->number == SYS_recvmmsg && !forget_interruption(descriptor))
        return false;
    if (transfer->event) {
        long events = wait_until_ready(descriptor, transfer->event, deadline, &mask);
        if (events <= 0 || is_broken(transfer, descriptor, events))
            return false;
    }
    /* A descriptor that was ready has kept any signal waiting. */
    return SYSTEM_CALL(ppoll, 0, 0, (long)&(struct timespec){0}, (long)&mask, sizeof mask) == 0;
}

static struct finishing_result transfer_move(const struct transfer *transfer, const long *asked,
                                             struct iovec piece)
{
    long start = (long)piece.iov_base;
    long size = (long)piece.iov_len;
    if (transfer->number == SYS_getrandom)
        return finishing_call(SYS_getrandom, (long[6]){start, size, asked[2]});
    if (transfer->number == SYS_sendfile)
        return finishing_call(SYS_sendfile, (long[6]){asked[0], asked[1], asked[2], size});
    long timeout = transfer->number == SYS_recvmmsg ? asked[4] : 0;
    return finishing_call(transfer->number,
                          (long[6]){asked[0], start, size, transfer->flags, timeout});
}

static uint64_t transfer_deadline(const struct transfer *transfer, long descriptor)
{
    return transfer->event ? wait_deadline(descriptor, transfer->event) : 0;
}

static size_t move_the_rest(const struct stopped_call *call, const struct transfer *transfer,
                            signal_mask mask)
{
    long descriptor = call->arguments[0];
    uint64_t deadline = transfer_deadline(transfer, descriptor);
    size_t done = (size_t)call->result;
    while (transfer_piece(transfer, done).iov_len && !has_ended(call) &&
           transfer_await(transfer, descriptor, deadline, mask)) {
        size_t from = transfer->flags & MSG_PEEK ? 0 : done;
        struct iovec piece = transfer_piece(transfer, from);
        signal_set_mask(mask);
        struct finishing_result moved = transfer_move(transfer, call->arguments, piece);
        signal_set_mask(SIGNALS_THAT_CAN_WAIT);
        if (moved.value > 0)
            done = from + (size_t)moved.value;
        if (moved.value < (long)piece.iov_len && !moved.was_stopped)
            break;
        /* The other calls may give each of their waits the whole timeout. */
        if (moved.value > 0 && transfer->number != SYS_recvfrom)
            deadline = transfer_deadline(transfer, descriptor);
    }
    return done;
}

/* Signals are held back between the waits, where a handler would run unnoticed. */
long transfer_finish(const struct stopped_call *call)
{
    signal_mask mask = signal_set_mask(SIGNALS_THAT_CAN_WAIT);
    struct transfer transfer;
    long done =
        transfer_find(call, &transfer) ? (long)move_the_rest(call, &transfer, mask) : call->result;
    signal_set_mask(mask);
    return done;
}
