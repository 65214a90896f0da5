// fork beside other threads, other handlers and a vast heap.
#include "cases.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { FORKS = 25, SHELF = 64 };

static atomic_bool done;
static void *_Atomic shelf[SHELF];

static size_t size_for(size_t n)
{
    return (size_t)16 << n % 14;
}

// Swaps new objects for those on the shelf, so that most frees are of other threads' objects.
static void exchange_objects(size_t first_site)
{
    for (size_t n = 0; n < SHELF; n++) {
        char *object = allocate_at((first_site + n % 14) % SITE_COUNT, size_for(n));
        CHECK(object);
        *object = 1;
        free(atomic_exchange(&shelf[n], object));
    }
}

static void *exchange_once(void *unused)
{
    exchange_objects(0);
    return unused;
}

static void *allocate_at_new_sites(void *unused)
{
    for (size_t n = 0; !done; n++)
        exchange_objects(n / 4);
    return unused;
}

static void *start_threads_and_trim(void *unused)
{
    while (!done) {
        run_in_thread(exchange_once, NULL);
        malloc_trim(0);
    }
    return unused;
}

// fflush(NULL) holds the list of streams and waits for each stream; getline holds a stream and
// allocates; fork wants both the list and the allocator.
static void *flush_everything(void *unused)
{
    while (!done) {
        (void)fflush(NULL);
        usleep(20);
    }
    return unused;
}

static void *read_lines(void *unused)
{
    static char text[100 * KIB];
    FILE *stream = fmemopen(memset(text, 'x', sizeof text), sizeof text, "r");
    CHECK(stream);
    while (!done) {
        char *line = NULL;
        size_t capacity = 0;
        CHECK(fseek(stream, 0, SEEK_SET) == 0 && getline(&line, &capacity, stream) == sizeof text);
        free(line);
    }
    return unused;
}

static void allocate_in_handler(void)
{
    exchange_objects(100);
}

static void fork_beside(void *(*first)(void *), void *(*second)(void *))
{
    pthread_t threads[2];
    CHECK(pthread_create(&threads[0], NULL, first, NULL) == 0);
    CHECK(pthread_create(&threads[1], NULL, second, NULL) == 0);
    for (int i = 0; i < FORKS; i++) {
        pid_t child = fork();
        if (child == 0) {
            exchange_objects(SITE_COUNT - 20);
            run_in_thread(exchange_once, NULL);
            malloc_trim(0);
            _exit(EXIT_SUCCESS);
        }
        wait_for_success(child);
    }
    done = true;
    CHECK(pthread_join(threads[0], NULL) == 0 && pthread_join(threads[1], NULL) == 0);
}

CASE(fork_beside_allocating_threads)
{
    fork_beside(allocate_at_new_sites, start_threads_and_trim);
}

CASE(fork_beside_fflush_and_getline)
{
    fork_beside(flush_everything, read_lines);
}

CASE(fork_with_handlers_that_allocate)
{
    CHECK(pthread_atfork(allocate_in_handler, allocate_in_handler, allocate_in_handler) == 0);
    fork_beside(allocate_at_new_sites, start_threads_and_trim);
}

CASE(fork_then_write_on_both_sides)
{
    char *objects[200];
    for (size_t n = 0; n < COUNT(objects); n++)
        objects[n] = memset(allocate_at(n % 14, size_for(n)), 1, size_for(n));
    pid_t child = fork();
    for (size_t n = 0; n < COUNT(objects); n++) {
        CHECK(all_bytes_are(objects[n], 1, size_for(n)));
        memset(objects[n], child ? 2 : 3, size_for(n));
    }
    if (child == 0) {
        for (size_t n = 0; n < COUNT(objects); n++)
            free(objects[n]);
        malloc_trim(0);
        _exit(EXIT_SUCCESS);
    }
    wait_for_success(child);
    for (size_t n = 0; n < COUNT(objects); n++)
        CHECK(all_bytes_are(objects[n], 2, size_for(n)));
}

CASE(fork_with_a_heap_that_spans_more_than_all_memory)
{
    size_t memory = proc_field("/proc/meminfo", "MemTotal:");
    memory += proc_field("/proc/meminfo", "SwapTotal:");
    char *objects[20];
    for (size_t n = 0; n < COUNT(objects); n++) {
        CHECK((objects[n] = allocate_at(n, memory / 16)));
        *objects[n] = 1;
    }
    for (size_t n = 1; n < COUNT(objects) - 1; n++)
        free(objects[n]);
    pid_t child = fork();
    if (child == 0)
        _exit(*objects[0] == 1 && malloc(100) ? EXIT_SUCCESS : EXIT_FAILURE);
    wait_for_success(child);
}

static atomic_int forks;

static void fork_in_handler(int signal)
{
    (void)signal;
    pid_t child = fork();
    if (child == 0)
        _exit(EXIT_SUCCESS);
    wait_for_success(child);
    if (++forks < 4 * FORKS)
        ualarm(100, 0);
}

// Shells and crash reporters do this. With one thread, glibc's fork waits for no lock of malloc's.
CASE(fork_in_a_signal_handler_that_interrupts_malloc)
{
    struct sigaction action = {.sa_handler = fork_in_handler};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    ualarm(100, 0);
    for (size_t n = 0; forks < 4 * FORKS; n++) {
        exchange_objects(n);
        malloc_trim(0);
    }
}

enum { POOLS = 200, POOL_OBJECT = 48 };

static size_t page_faults(void)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return (size_t)usage.ru_minflt;
}

static uintptr_t use_an_object(size_t site)
{
    char *object = allocate_at(site, POOL_OBJECT);
    uintptr_t address = (uintptr_t)object;
    CHECK(object);
    *object = 1;
    free(hide_pointer(object));
    return address;
}

static void run_in_child_of_many_pools(void (*body)(void))
{
    for (size_t site = 0; site < POOLS; site++)
        warm_site(site, POOL_OBJECT);
    pid_t child = fork();
    if (child == 0) {
        body();
        _exit(EXIT_SUCCESS);
    }
    wait_for_success(child);
}

static void use_each_site_once(void)
{
    use_an_object(0);
    size_t before = page_faults();
    for (size_t site = 1; site < POOLS; site++)
        use_an_object(site);
    report("faults", page_faults() - before);
}

CASE(fork_then_use_each_site_once)
{
    run_in_child_of_many_pools(use_each_site_once);
}

static void go_on_allocating(void)
{
    enum { EARLY = 1000, LATE = 10000 };
    static uintptr_t others[EARLY];
    for (size_t n = 0; n < EARLY; n++)
        others[n] = use_an_object(1 + n % (POOLS - 1));
    uintptr_t first = use_an_object(0);
    size_t reuses = 0;
    for (size_t n = 0; n < LATE; n++) {
        uintptr_t address = use_an_object(0);
        reuses += address == first;
        for (size_t i = 0; i < EARLY; i++)
            CHECK(address != others[i]);
    }
    report("reuses", reuses);
}

CASE(fork_then_go_on_allocating)
{
    run_in_child_of_many_pools(go_on_allocating);
}
