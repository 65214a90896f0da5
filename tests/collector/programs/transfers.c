// Blocking transfers that a scan finds partly done.
#include "hidden.h"

#include <arpa/inet.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#define SIZE MIB
#define STEP (SIZE / 8)
#define MESSAGES 8

static unsigned char sent[SIZE], received[SIZE];
static int near_end, far_end; // the thread under test has the first
static pthread_t thread;
static atomic_int thread_number;
static atomic_bool has_returned;
static long result;

static void *run_call(void *call)
{
    thread_number = gettid();
    result = ((long (*)(void))call)();
    has_returned = true;
    return NULL;
}

static bool is_asleep(void)
{
    char text[128] = "";
    CHECK(snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread_number) > 0);
    int file = open(text, O_RDONLY);
    bool has_state = read(file, text, sizeof text - 1) > 0;
    close(file);
    return has_state && strstr(text, ") S ");
}

static void wait_until_blocked(void)
{
    while (!has_returned && !is_asleep())
        usleep(100);
}

static void scan_while_blocked(void)
{
    for (int i = 0; i < 2; i++) {
        wait_until_blocked();
        cling_collect();
    }
    wait_until_blocked();
    CHECK(statistics().failed_scans == 0);
}

static void begin(long (*call)(void))
{
    for (size_t i = 0; i < SIZE; i++)
        sent[i] = (unsigned char)(i % 251);
    has_returned = false;
    thread_number = 0;
    CHECK(pthread_create(&thread, NULL, run_call, (void *)call) == 0);
}

static long end(void)
{
    CHECK(pthread_join(thread, NULL) == 0);
    return result;
}

static void connect_by_tcp(int ends[2])
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int small = 64 * KIB;
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &small, sizeof small) == 0);
    CHECK(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &small, sizeof small) == 0);
    CHECK(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    CHECK(connect(ends[1], (struct sockaddr *)&address, size) == 0);
    CHECK((ends[0] = accept(listener, NULL, NULL)) >= 0);
}

static void set_timeouts(int descriptor, struct timeval timeout)
{
    CHECK(setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    CHECK(setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0);
}

static void connect_by(const char *kind)
{
    int ends[2];
    if (strcmp(kind, "pipe") == 0) {
        CHECK(pipe(ends) == 0);
    } else if (strcmp(kind, "terminal") == 0) {
        struct termios raw = {0};
        cfmakeraw(&raw);
        if (openpty(&ends[0], &ends[1], NULL, &raw, NULL) != 0)
            case_skip("no terminal can be opened");
    } else if (strcmp(kind, "tcp") == 0) {
        connect_by_tcp(ends);
    } else {
        int type = strcmp(kind, "datagrams") == 0 ? SOCK_DGRAM : SOCK_STREAM;
        CHECK(socketpair(AF_UNIX, type, 0, ends) == 0);
    }
    far_end = ends[0];
    near_end = ends[1];
    if (strcmp(kind, "timed") == 0)
        set_timeouts(near_end, (struct timeval){1000, 0});
}

static struct msghdr in_pieces(unsigned char *bytes)
{
    static struct iovec pieces[4];
    pieces[0] = (struct iovec){bytes, 7};
    pieces[1] = (struct iovec){bytes + 7, SIZE / 2 - 7};
    pieces[3] = (struct iovec){bytes + SIZE / 2, SIZE / 2};
    return (struct msghdr){.msg_iov = pieces, .msg_iovlen = COUNT(pieces)};
}

static struct mmsghdr *in_messages(unsigned char *bytes)
{
    static struct iovec pieces[MESSAGES];
    static struct mmsghdr messages[MESSAGES];
    for (size_t i = 0; i < MESSAGES; i++) {
        pieces[i] = (struct iovec){bytes + i * STEP, STEP};
        messages[i].msg_hdr = (struct msghdr){.msg_iov = &pieces[i], .msg_iovlen = 1};
    }
    return messages;
}

static long write_all(void)
{
    return write(near_end, sent, SIZE);
}

static long send_as_asked(void)
{
    const char *call = case_argument(1);
    struct msghdr message = in_pieces(sent);
    if (strcmp(call, "writev") == 0)
        return writev(near_end, message.msg_iov, (int)message.msg_iovlen);
    if (strcmp(call, "send") == 0)
        return send(near_end, sent, SIZE, 0);
    if (strcmp(call, "sendmsg") == 0)
        return sendmsg(near_end, &message, MSG_NOSIGNAL);
    if (strcmp(call, "sendmmsg") == 0)
        return sendmmsg(near_end, in_messages(sent), MESSAGES, 0) * (long)STEP;
    if (strcmp(call, "sendfile") != 0)
        return write_all();
    int file = memfd_create("sent", 0);
    CHECK(write(file, sent, SIZE) == SIZE);
    return sendfile(near_end, file, &(off_t){0}, SIZE);
}

CASE(all_is_sent)
{
    connect_by(case_argument(0));
    begin(send_as_asked);
    for (size_t done = 0; done < SIZE;) {
        scan_while_blocked();
        for (size_t goal = done + STEP; done < goal;) {
            CHECK(!has_returned || result == SIZE);
            long size = read(far_end, received + done, goal - done);
            CHECK(size > 0);
            done += (size_t)size;
        }
    }
    CHECK(end() == SIZE && memcmp(sent, received, SIZE) == 0);
}

static long receive_all(void)
{
    return recv(near_end, received, SIZE, MSG_WAITALL);
}

static long receive_as_asked(void)
{
    struct msghdr message = in_pieces(received);
    if (strcmp(case_argument(1), "recvmsg") == 0)
        return recvmsg(near_end, &message, MSG_WAITALL);
    if (strcmp(case_argument(1), "recvmmsg") == 0)
        return recvmmsg(near_end, in_messages(received), MESSAGES, 0, NULL) * (long)STEP;
    return receive_all();
}

CASE(all_is_received)
{
    connect_by(case_argument(0));
    begin(receive_as_asked);
    for (size_t done = 0; done < SIZE; done += STEP) {
        scan_while_blocked();
        CHECK(!has_returned && write(far_end, sent + done, STEP) == STEP);
    }
    CHECK(end() == SIZE && memcmp(sent, received, SIZE) == 0);
    CHECK(recv(near_end, received, 1, MSG_DONTWAIT) == -1 && errno == EAGAIN);
}

static long peek(void)
{
    return recv(near_end, received, 3, MSG_WAITALL | MSG_PEEK);
}

CASE(finished_so_a_peek_sees_all)
{
    connect_by("tcp");
    begin(peek);
    for (size_t done = 0; done < 3; done++) {
        scan_while_blocked();
        CHECK(write(far_end, sent + done, 1) == 1);
    }
    CHECK(end() == 3 && memcmp(sent, received, 3) == 0);
}

static long read_generators(void)
{
    int zero = open("/dev/zero", O_RDONLY);
    int random = open("/dev/urandom", O_RDONLY);
    while (statistics().scans < 30) {
        CHECK(getrandom(received, SIZE, 0) == SIZE && read(random, received, SIZE) == SIZE);
        CHECK(read(zero, received, SIZE) == SIZE && all_bytes_are(received, 0, SIZE));
    }
    return 0;
}

CASE(finished_so_generators_fill_the_buffer)
{
    for (begin(read_generators); !has_returned; usleep(300))
        cling_collect();
    CHECK(end() == 0);
}

static long read_some(void)
{
    return read(near_end, received, SIZE);
}

CASE(finished_but_a_plain_read_waits_for_no_more)
{
    connect_by("timed");
    begin(read_some);
    scan_while_blocked();
    CHECK(write(far_end, sent, 5) == 5 && end() == 5);
}

CASE(finished_until_the_stream_ends)
{
    connect_by("unix");
    begin(receive_all);
    CHECK(write(far_end, sent, 5) == 5);
    scan_while_blocked();
    CHECK(!has_returned && close(far_end) == 0 && end() == 5);
}

CASE(finished_until_the_timeout)
{
    connect_by("unix");
    set_timeouts(near_end, (struct timeval){0, 50000});
    for (begin(write_all); !has_returned; usleep(300))
        cling_collect();
    CHECK(end() == recv(far_end, received, SIZE, MSG_DONTWAIT));
}

CASE(finished_although_progress_outlasts_the_timeout)
{
    connect_by("unix");
    set_timeouts(near_end, (struct timeval){2, 0});
    begin(write_all);
    for (size_t done = 0; done < SIZE; done += 2 * STEP) {
        scan_while_blocked();
        usleep(has_returned ? 0 : 600000);
        CHECK(!has_returned || result == SIZE);
        CHECK(recv(far_end, received, 2 * STEP, MSG_WAITALL) == 2 * STEP);
    }
    CHECK(end() == SIZE);
}

static void *scan_without_a_break(void *unused)
{
    for (;;)
        cling_collect();
    return unused;
}

static void *receive_record(void *descriptor)
{
    char bytes[100] = "";
    CHECK(recv((int)(long)descriptor, bytes, sizeof bytes, MSG_WAITALL) == sizeof bytes);
    CHECK(all_bytes_are(bytes, 12, sizeof bytes));
    return NULL;
}

// Now and then a scan catches a thread whose call the kernel is about to restart after the last.
CASE(scans_follow_closely)
{
    pthread_t threads[32];
    int ends[COUNT(threads)][2];
    for (size_t i = 0; i < COUNT(threads); i++) {
        CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends[i]) == 0);
        CHECK(pthread_create(&threads[i], NULL, receive_record, (void *)(long)ends[i][0]) == 0);
    }
    for (int i = 0; i < 6000; i++)
        cling_collect();
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(write(ends[i][1], memset(sent, 12, 100), 100) == 100 &&
              pthread_join(threads[i], NULL) == 0);
}

static long receive_late_messages(void)
{
    for (int i = 0; i < 5000; i++) {
        CHECK(write(far_end, sent, 1) == 1);
        CHECK(recvmmsg(near_end, in_messages(received), 2, 0, &(struct timespec){0, 1}) == 1);
    }
    return 0;
}

CASE(finished_unless_its_own_time_is_up)
{
    connect_by("datagrams");
    CHECK(pthread_create(&(pthread_t){0}, NULL, scan_without_a_break, NULL) == 0);
    begin(receive_late_messages);
    CHECK(end() == 0);
}

static long connect_to_a_full_queue(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof address.sun_family) == 0);
    CHECK(listen(listener, 0) == 0 &&
          getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    for (;;) {
        int client = socket(AF_UNIX, SOCK_STREAM, 0);
        set_timeouts(client, (struct timeval){0, 50000});
        if (connect(client, (struct sockaddr *)&address, size) != 0)
            return errno;
    }
}

CASE(finished_with_the_error_of_its_kind_of_socket)
{
    for (begin(connect_to_a_full_queue); !has_returned; usleep(300))
        cling_collect();
    CHECK(end() == EAGAIN);
}

// SIGPIPE would end the process.
CASE(finished_until_the_peer_has_gone)
{
    connect_by("unix");
    begin(write_all);
    scan_while_blocked();
    CHECK(!has_returned && close(far_end) == 0 && end() > 0);

    connect_by("tcp");
    begin(write_all);
    scan_while_blocked();
    CHECK(!has_returned && close(far_end) == 0 && end() > 0);
    CHECK(write_all() == -1 && errno == ECONNRESET);
}

static void *caller_of_write;
static atomic_bool handler_saw_caller;

static void look_for_caller(int number)
{
    (void)number;
    void *frames[32];
    for (int i = backtrace(frames, COUNT(frames)); i-- > 0;)
        handler_saw_caller |= frames[i] == caller_of_write;
}

static long note_caller_and_write(void)
{
    CHECK(backtrace(&(void *){NULL}, 1) == 1); // the first one loads a library
    caller_of_write = __builtin_return_address(0);
    return write_all();
}

CASE(finished_until_a_signal_handler_runs)
{
    connect_by("unix");
    struct sigaction action = {.sa_handler = look_for_caller, .sa_flags = SA_RESTART};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    begin(note_caller_and_write);
    scan_while_blocked();
    CHECK(!has_returned && pthread_kill(thread, SIGUSR1) == 0);
    long count = end();
    CHECK(count == recv(far_end, received, SIZE, MSG_DONTWAIT) && handler_saw_caller);
}

static void note_cleanup(void *flag)
{
    *(bool *)flag = true;
}

static bool was_cleaned_up;

static long block_until_cancelled(void)
{
    pthread_cleanup_push(note_cleanup, &was_cleaned_up);
    if (near_end)
        write_all();
    else
        epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 1000000);
    pthread_testcancel();
    pthread_cleanup_pop(false);
    return 0;
}

CASE(finished_until_the_thread_is_cancelled)
{
    for (int round = 0; round < 2; round++, connect_by("pipe")) {
        was_cleaned_up = false;
        begin(block_until_cancelled);
        scan_while_blocked();
        CHECK(pthread_cancel(thread) == 0);
        end();
        CHECK(!has_returned && was_cleaned_up);
    }
}

#ifdef __x86_64__
// libc's syscall() touches no vector register, and no argument's once it has loaded them.
static long write_and_compare_registers(void)
{
    long count = SYS_write;
    long first = near_end;
    long second = (long)sent;
    long third = SIZE;
    long descriptor = 0;
    register double vector __asm__("xmm0") = 1.5;
    register long fifth __asm__("r9") = 77;
    __asm__ volatile("mov %%rax, %%rdi; mov %%rsp, %%rbx; sub $256, %%rsp; and $-16, %%rsp;"
                     "call *%[function]; mov %%rbx, %%rsp; mov %%r8, %%r9"
                     : "+a"(count), "=&D"(descriptor), "+S"(first), "+d"(second), "+c"(third),
                       "+x"(vector), "+r"(fifth)
                     : [function] "r"(syscall)
                     : "rbx", "r8", "r10", "r11", "memory");
    CHECK(descriptor == near_end && first == (long)sent && second == SIZE);
    CHECK(vector == 1.5 && fifth == 77);
    return count;
}

CASE(finished_with_the_registers_as_they_were)
{
    connect_by("unix");
    begin(write_and_compare_registers);
    scan_while_blocked();
    CHECK(!has_returned && recv(far_end, received, SIZE, MSG_WAITALL) == SIZE && end() == SIZE);
}
#endif
