// Every way to make a process, beside objects that share pages.
#include "stale.h"

#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OBJECTS = 3000 };
static char *objects[OBJECTS];

static size_t size_of(size_t index)
{
    return index % 10 < 8 ? 16 + index % 300 : 3 * index;
}

static void make_objects(void)
{
    for (size_t i = 0; i < OBJECTS; i++)
        objects[i] = filled(size_of(i), 1);
    for (size_t i = 0; i < OBJECTS; i += 3)
        free(objects[i]);
}

static void check_objects(int value)
{
    for (size_t i = 0; i < OBJECTS; i++)
        CHECK(i % 3 ? all_bytes_are(objects[i], value, size_of(i)) : traps(objects[i]));
}

static void fill_objects(int value)
{
    for (size_t i = 0; i < OBJECTS; i++)
        if (i % 3)
            memset(objects[i], value, size_of(i));
}

static void fork_generations(int generations, int value)
{
    int gate[2];
    CHECK(pipe(gate) == 0);
    int child = fork();
    if (child == 0) {
        char byte;
        CHECK(read(gate[0], &byte, 1) == 1);
        check_objects(value);
        fill_objects(value + 10);
        if (generations > 1)
            fork_generations(generations - 1, value + 10);
        for (size_t i = 1; i < OBJECTS; i += 3)
            CHECK(traps(freed(objects[i])));
        churn(2000, 48);
        _exit(0);
    }
    fill_objects(value + 1);
    CHECK(write(gate[1], "", 1) == 1);
    wait_for_success(child);
    check_objects(value + 1);
    CHECK(traps(freed(filled(48, 1))));
}

CASE(fork_gives_separate_heaps_that_both_trap)
{
    make_objects();
    fork_generations(2, 1);
}

static pthread_barrier_t barrier;

static void *hold_stream(void *stream)
{
    flockfile(stream);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    funlockfile(stream);
    return NULL;
}

CASE(fork_leaves_another_threads_stream_locked)
{
    FILE *stream = fopen("/dev/null", "w");
    pthread_t holder;
    CHECK(stream && pthread_barrier_init(&barrier, NULL, 2) == 0);
    CHECK(pthread_create(&holder, NULL, hold_stream, stream) == 0);
    make_objects();
    pthread_barrier_wait(&barrier);
    int child = fork();
    if (child == 0) {
        CHECK(ftrylockfile(stream) == 0);
        check_objects(1);
        _exit(0);
    }
    wait_for_success(child);
    CHECK(ftrylockfile(stream) != 0);
    pthread_barrier_wait(&barrier);
    CHECK(pthread_join(holder, NULL) == 0);
    check_objects(1);
}

static char *touched_early;

static void touch_early(void)
{
    if (touched_early)
        ++*touched_early;
}

static void (*prepare_late)(void);

static void prepare(void)
{
    if (prepare_late)
        prepare_late();
}

// An IFUNC resolver runs before any constructor, so its fork handlers run inside the library's.
static void (*register_early(void))(void)
{
    pthread_atfork(prepare, NULL, touch_early);
    return touch_early;
}

static void resolved_early(void) __attribute__((ifunc("register_early")));

CASE(fork_lets_an_earlier_handler_use_the_heap)
{
    resolved_early();
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    touched_early = filled(48, 1);
    int child = fork();
    CHECK(sigprocmask(SIG_SETMASK, NULL, &all) == 0 && sigismember(&all, SIGSEGV));
    CHECK(*touched_early == (child ? 1 : 2));
    if (child == 0)
        _exit(0);
    wait_for_success(child);
    CHECK(*touched_early == 1);
}

static char *guarded_page;

static void open_page(int number)
{
    (void)number;
    mprotect(guarded_page, 4 * KIB, PROT_READ); // NOLINT(bugprone-signal-handler)
}

static void handle_own_fault(void)
{
    CHECK(signal(SIGSEGV, open_page) != SIG_ERR && mprotect(guarded_page, 4 * KIB, PROT_NONE) == 0);
    read_byte(guarded_page);
}

static void *do_nothing(void *unused)
{
    return unused;
}

CASE(fork_lets_an_earlier_handler_set_an_action_and_fault)
{
    resolved_early();
    run_in_thread(do_nothing, NULL);
    guarded_page = aligned_alloc(4 * KIB, 4 * KIB);
    prepare_late = handle_own_fault;
    int child = fork();
    if (child == 0)
        _exit(0);
    wait_for_success(child);
    handle_own_fault();
}

CASE(vfork_posix_spawn_and_system_work)
{
    make_objects();
    char *arguments[] = {strdup("/bin/true"), NULL};
    int child = vfork(); // NOLINT(bugprone-unsafe-functions)
    if (child == 0) {
        execv(arguments[0], arguments);
        _exit(1);
    }
    wait_for_success(child);
    CHECK(posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) == 0);
    wait_for_success(child);
    CHECK(system(arguments[0]) == 0);
    check_objects(1);
}

CASE(stale_read_in_a_child)
{
    char *object = freed(filled(48, 1));
    int status;
    int child = fork();
    if (child == 0)
        read_byte(object);
    CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    report("child", (size_t)child);
    report("signal", WTERMSIG(status));
}

// The arguments are how the child is made, and what it does.
CASE(bare_child)
{
    make_objects();
    bool by_clone = strcmp(case_argument(0), "clone") == 0;
    int child = by_clone ? (int)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : _Fork();
    if (child == 0) {
        if (strcmp(case_argument(1), "write") == 0)
            fill_objects(2);
        for (size_t i = 0; strcmp(case_argument(1), "free") == 0 && i < OBJECTS; i++)
            free(i % 3 ? objects[i] : NULL);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    report("signal", WIFSIGNALED(status) ? (size_t)WTERMSIG(status) : 0);
    check_objects(1);
}
