// fork while another thread is about to allocate inside popen.
#include "cases.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// popen lists the open pipes for its child to close, and the list must grow after a few.
enum { PIPES = 12, TIME_TO_FORK_US = 30000 };

static void *(*real_realloc)(void *, size_t);
static _Thread_local bool is_in_popen;
static sem_t may_fork;
static size_t pauses;
static _Atomic bool done;

// A large request takes a lock in every allocator.
void *realloc(void *object, size_t size)
{
    if (is_in_popen) {
        pauses++;
        sem_post(&may_fork);
        usleep(TIME_TO_FORK_US);
        free(hide_pointer(malloc(pauses * MIB)));
    }
    if (!real_realloc)
        real_realloc = dlsym(RTLD_NEXT, "realloc");
    return real_realloc(object, size);
}

static void *fork_on_request(void *unused)
{
    while (sem_wait(&may_fork) == 0 && !done) {
        pid_t child = fork();
        if (child == 0)
            _exit(EXIT_SUCCESS);
        wait_for_success(child);
    }
    return unused;
}

CASE(fork_beside_popen)
{
    pthread_t thread;
    FILE *pipes[PIPES];
    sem_init(&may_fork, 0, 0);
    CHECK(pthread_create(&thread, NULL, fork_on_request, NULL) == 0);
    for (size_t i = 0; i < PIPES; i++) {
        is_in_popen = true;
        CHECK((pipes[i] = popen("echo x", "r"))); // NOLINT(cert-env33-c)
        is_in_popen = false;
    }
    for (size_t i = 0; i < PIPES; i++)
        CHECK(fgetc(pipes[i]) == 'x' && pclose(pipes[i]) == 0);
    done = true;
    sem_post(&may_fork);
    CHECK(pthread_join(thread, NULL) == 0);
    report("pauses", pauses);
}

CASE(call_popen)
{
    report("opened", popen("exit 0", "r") != NULL); // NOLINT(cert-env33-c)
}
