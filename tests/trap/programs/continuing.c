// Stale accesses that the process survives, under on_trap=continue.
#include "stale.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define LIVE 0x11
#define OLD 0x22
#define SCRIBBLED 0x33
#define THREADS 4

// The arguments are the size, and what the freed object should read as.
CASE(use_whole_object)
{
    size_t size = case_number(0);
    char *before = filled(size, LIVE);
    char *stale = freed(filled(size, OLD));
    char *after = filled(size, LIVE);
    errno = EDOM;
    CHECK(all_bytes_are(stale, (int)case_number(1), size) && errno == EDOM);
    memset(stale, SCRIBBLED, size);
    CHECK(all_bytes_are(stale, SCRIBBLED, size));
    CHECK(all_bytes_are(before, LIVE, size) && all_bytes_are(after, LIVE, size));
    CHECK(traps(freed(before)) && traps(freed(after)));
}

OPAQUE static size_t read_at_depth(const char *address, size_t depth)
{
    if (depth == 0)
        read_byte(address);
    return hide_size(depth ? read_at_depth(address, depth - 1) : 0) + 1;
}

CASE(two_bugs)
{
    for (size_t i = 0; i < hide_size(100); i++) {
        read_at_depth(freed(filled(48, OLD)), 1 + i);
        write_byte(freed(filled(48, OLD)));
    }
}

// Frees every other object, and lets new ones take their memory. The stale pointers are then used
// twice over. The arguments are the number of them and their size.
CASE(scribble_between_live_objects)
{
    size_t count = case_number(0), size = case_number(1);
    char **live = table_of(2 * count), **stale = table_of(count);
    for (size_t i = 0; i < count; i++) {
        live[i] = filled(size, LIVE);
        stale[i] = filled(size, OLD);
    }
    for (size_t i = 0; i < count; i++)
        freed(stale[i]);
    for (size_t i = 0; i < count; i++)
        live[count + i] = filled(size, LIVE);
    size_t mappings = mapping_count();
    for (size_t i = 0; i < 2 * count; i++) {
        CHECK(*stale[i % count] != LIVE);
        memset(stale[i % count], SCRIBBLED, size);
    }
    report("mappings", mapping_count() - mappings);
    for (size_t i = 0; i < 2 * count; i++)
        CHECK(all_bytes_are(live[i], LIVE, size));
}

// The argument is the size. Each object is long dead when it is used, and so is its window.
CASE(scribble_on_dead_windows)
{
    enum { COUNT = 3000 };
    char **stale = table_of(COUNT);
    size_t mappings = mapping_count(), memory = physical_memory();
    for (size_t i = 0; i < COUNT; i++) {
        stale[i] = freed(filled(case_number(0), OLD));
        churn(1, case_number(0));
    }
    for (size_t i = 0; i < COUNT; i++)
        write_byte(stale[i]);
    report("mappings", mapping_count() - mappings);
    report("memory", physical_growth_since(memory));
}

static pthread_barrier_t barrier;
static char *shared;

static void *race(void *number)
{
    for (size_t round = 0; round < 200; round++) {
        if (!hide_pointer(number))
            shared = freed(filled(48, 0));
        pthread_barrier_wait(&barrier);
        write_byte(shared + (size_t)number);
        churn(2, 48);
        pthread_barrier_wait(&barrier);
        CHECK(hide_pointer(number) || all_bytes_are(shared, 1, THREADS));
    }
    return NULL;
}

// All threads fault on one object at once, and no write may be lost.
CASE(threads_meet_at_one_object)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, race, (void *)i) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *keep_faulting(void *unused)
{
    for (;;)
        write_byte(freed(filled(48, OLD)));
    return unused;
}

static void fault_in_fork_handler(void)
{
    write_byte(freed(filled(48, OLD)));
}

CASE(fork_beside_faults)
{
    pthread_t thread;
    char *live = filled(48, LIVE), *opened = freed(filled(48, OLD));
    char *closed = freed(filled(48, OLD));
    write_byte(opened);
    pthread_atfork(fault_in_fork_handler, fault_in_fork_handler, fault_in_fork_handler);
    CHECK(pthread_create(&thread, NULL, keep_faulting, NULL) == 0);
    for (size_t round = 0; round < 20; round++) {
        int child = fork();
        if (child == 0) {
            char *fresh = filled(48, LIVE);
            memset(opened, SCRIBBLED, 48);
            memset(closed, SCRIBBLED, 48);
            _exit(!all_bytes_are(live, LIVE, 48) || !all_bytes_are(fresh, LIVE, 48));
        }
        wait_for_success(child);
    }
    CHECK(traps(closed) && all_bytes_are(live, LIVE, 48));
}

enum { TICKS = 500 };
static char *victims[TICKS];
static volatile size_t ticks;

static void tick(int number)
{
    (void)number;
    if (ticks < TICKS)
        write_byte(victims[ticks++]); // NOLINT(bugprone-signal-handler)
}

static void *idle(void *unused)
{
    return unused;
}

// Most of the signals arrive while the thread holds the trap lock.
CASE(fault_in_a_signal_handler)
{
    run_in_thread(idle, NULL);
    for (size_t i = 0; i < TICKS; i++)
        victims[i] = freed(filled(48, OLD));
    (void)signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (ticks < TICKS)
        churn(1, 48);
}

CASE(use_with_locked_memory)
{
    if (mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) != 0 || geteuid() != 0)
        case_skip("locking all memory needs privileges");
    for (size_t i = 0; i < 1500; i++) {
        char *live = filled(48, LIVE);
        memset(freed(filled(48, OLD)), SCRIBBLED, 48);
        CHECK(all_bytes_are(live, LIVE, 48));
    }
}

CASE(jump_into_freed_memory)
{
    ((void (*)(void))freed(filled(48, OLD)))();
}

#define TWICE(statement)                                                                           \
    statement;                                                                                     \
    statement
#define SIXTEEN_TIMES(statement) TWICE(TWICE(TWICE(TWICE(statement))))

OPAQUE static void commit_bug(void)
{
    read_byte(freed(filled(48, OLD)));
    hide_size(0);
}

CASE(five_hundred_and_twelve_bugs)
{
    TWICE(SIXTEEN_TIMES(SIXTEEN_TIMES(commit_bug())));
}
