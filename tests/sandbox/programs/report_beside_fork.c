// Stops one thread at the first line of its report and another inside fork, which holds every lock
// but the report's. The report must still come to its end.
#include "cases.h"
#include "filter.h"

#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static sem_t is_filtered, may_fork;
static int writes, clones;

static void *free_twice(void *unused)
{
    void *object = malloc(48);
    void *again = hide_pointer(object);
    writes = intercept(SYS_write);
    sem_post(&is_filtered);
    free(object);
    free(again);
    return unused;
}

static void *fork_when_told(void *unused)
{
    clones = intercept(SYS_clone);
    sem_post(&is_filtered);
    sem_wait(&may_fork);
    fork();
    return unused;
}

static void start(void *(*body)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
    sem_wait(&is_filtered);
}

static uint64_t next_call(int listener)
{
    struct seccomp_notif call = {0};
    CHECK(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0);
    return call.id;
}

CASE(report_a_double_free_while_another_thread_is_in_fork)
{
    sem_init(&is_filtered, 0, 0);
    sem_init(&may_fork, 0, 0);
    start(fork_when_told);
    start(free_twice);
    uint64_t write_id = next_call(writes);
    sem_post(&may_fork);
    next_call(clones);
    for (;; write_id = next_call(writes)) {
        struct seccomp_notif_resp go = {.id = write_id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        CHECK(ioctl(writes, SECCOMP_IOCTL_NOTIF_SEND, &go) == 0);
    }
}
