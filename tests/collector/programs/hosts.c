// Correct programs that scans must not disturb.
#include "hidden.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WAIT_MILLISECONDS 200

// On aarch64 the library cannot repeat the waits that the kernel does not resume.
#ifdef __aarch64__
#define KINDS_OF_WAIT 2
#else
#define KINDS_OF_WAIT 5
#endif

static const struct timespec WAIT = {0, WAIT_MILLISECONDS * 1000000L};
static atomic_int running;

static long milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void start(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    running++;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0 && pthread_detach(thread) == 0);
}

static void scan_until_all_have_ended(void)
{
    while (running) {
        errno = EDOM;
        cling_collect();
        CHECK(errno == EDOM);
        usleep(1000);
    }
    CHECK(statistics().scans > 1 && statistics().failed_scans == 0);
}

static bool times_out(size_t kind)
{
    int ends[2];
    char byte;
    sigset_t none;
    sigemptyset(&none);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    struct timeval timeout = {0, WAIT_MILLISECONDS * 1000L};
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    switch (kind) {
    case 0:
        return nanosleep(&WAIT, NULL) == 0;
    case 1:
        return poll(NULL, 0, WAIT_MILLISECONDS) == 0;
    case 2:
        return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, WAIT_MILLISECONDS) == 0;
    case 3:
        return sigtimedwait(&none, NULL, &WAIT) == -1 && errno == EAGAIN;
    default:
        return read(ends[0], &byte, 1) == -1 && errno == EAGAIN;
    }
}

// The scans go on until this ends, so a wait that always starts anew would hang the test.
static void *wait_twice(void *kind)
{
    for (int i = 0; i < 2; i++) {
        long before = milliseconds();
        CHECK(times_out((size_t)kind));
        CHECK(milliseconds() - before >= WAIT_MILLISECONDS - 10);
    }
    running--;
    return NULL;
}

CASE(waits_time_out_and_are_not_interrupted)
{
    for (size_t kind = 0; kind < KINDS_OF_WAIT; kind++)
        start(wait_twice, (void *)kind);
    scan_until_all_have_ended();
}

static sem_t handled;

static void note_signal(int number)
{
    (void)number;
    sem_post(&handled);
}

static void *send_signals(void *target)
{
    for (int i = 0; i < 3000; i++) {
        CHECK(pthread_kill(*(pthread_t *)target, SIGUSR1) == 0);
        CHECK(sem_wait(&handled) == 0);
    }
    running--;
    return NULL;
}

static void *wait_for_signals(void *unused)
{
    for (int poller = epoll_create1(0);;)
        CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, -1) == -1 && errno == EINTR);
    return unused;
}

CASE(no_signal_is_lost_and_none_is_added)
{
    pthread_t target;
    CHECK(sem_init(&handled, 0, 0) == 0);
    signal(SIGUSR1, note_signal);
    signal(SIGCHLD, note_signal);
    CHECK(pthread_create(&target, NULL, wait_for_signals, NULL) == 0);
    start(send_signals, &target);
    while (running)
        cling_collect();
    CHECK(sem_trywait(&handled) == -1 && statistics().failed_scans == 0);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
}

static void churn(size_t count)
{
    char *kept[64] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t slot = i * 7 % COUNT(kept);
        CHECK(!kept[slot] || all_bytes_are(kept[slot], (int)slot, 16 << slot % 8));
        free(kept[slot]);
        kept[slot] = memset(malloc(16 << slot % 8), (int)slot, 16 << slot % 8);
    }
    for (size_t slot = 0; slot < COUNT(kept); slot++)
        free(kept[slot]);
}

static void *hand_on(void *left)
{
    churn(200);
    if (left)
        start(hand_on, (char *)left - 1);
    running--;
    return NULL;
}

static void *fork_often(void *unused)
{
    for (int i = 0; i < 20; i++) {
        int child = fork();
        if (child == 0) {
            size_t before = statistics().scans;
            churn(200);
            cling_collect();
            _exit(statistics().scans > before ? 0 : 1);
        }
        wait_for_success(child);
    }
    running--;
    return unused;
}

CASE(threads_start_end_and_fork)
{
    start(hand_on, (void *)100);
    start(hand_on, (void *)100);
    start(fork_often, NULL);
    scan_until_all_have_ended();
}

static void *outlive_the_first_thread(void *first)
{
    CHECK(pthread_join((pthread_t)first, NULL) == 0);
    start(wait_twice, NULL);
    scan_until_all_have_ended();
    exit(0);
}

CASE(the_first_thread_has_ended)
{
    CHECK(pthread_create(&(pthread_t){0}, NULL, outlive_the_first_thread, (void *)pthread_self()) ==
          0);
    pthread_exit(NULL);
}

static void scan_in_fork(void)
{
    cling_collect();
}

CASE(a_fork_handler_asks_for_a_scan)
{
    CHECK(pthread_atfork(scan_in_fork, scan_in_fork, scan_in_fork) == 0);
    start(fork_often, NULL);
    scan_until_all_have_ended();
}

static void *sleep_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void *scan_for_ever(void *unused)
{
    for (;;)
        cling_collect();
    return unused;
}

CASE(a_thread_runs_another_program)
{
    for (unsigned round = 0; round < 40; round++) {
        int child = fork();
        if (child == 0) {
            for (int i = 0; i < 16; i++)
                start(sleep_for_ever, NULL);
            start(scan_for_ever, NULL);
            usleep(round * 50);
            execle("/bin/true", "true", NULL, (char *[]){NULL});
            abort();
        }
        wait_for_success(child);
    }
}

static atomic_bool world_is_stopped;

static void wait_for_world(int number)
{
    (void)number;
    sem_post(&handled);
    while (world_is_stopped)
        poll(NULL, 0, 1);
    sem_post(&handled);
}

static void *churn_for_ever(void *unused)
{
    for (;;)
        free(hide_pointer(malloc(100 * KIB)));
    return unused;
}

// As a garbage collector does. A thread may be stopped with one of the allocator's locks.
CASE(a_runtime_stops_its_threads_by_signal)
{
    pthread_t threads[2];
    CHECK(sem_init(&handled, 0, 0) == 0);
    signal(SIGUSR1, wait_for_world);
    CHECK(pthread_create(&threads[0], NULL, churn_for_ever, NULL) == 0);
    CHECK(pthread_create(&threads[1], NULL, scan_for_ever, NULL) == 0);
    for (int round = 0; round < 30; round++) {
        for (int stops = 1; stops >= 0; stops--) {
            world_is_stopped = stops;
            for (size_t i = 0; i < COUNT(threads); i++)
                CHECK((!stops || pthread_kill(threads[i], SIGUSR1) == 0) &&
                      sem_wait(&handled) == 0);
        }
    }
}
