// The start and the end of threads and of the process.
#include "cases.h"

#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static atomic_size_t rounds;

static void *allocate_a_mixture(void *unused)
{
    for (size_t site = 0; site < 8; site++)
        warm_site(site, (size_t)64 << 2 * site);
    return unused;
}

static void *allocate_for_ever(void *unused)
{
    for (;; rounds++)
        allocate_a_mixture(NULL);
    return unused;
}

CASE(allocate_a_little)
{
    allocate_a_mixture(NULL);
    run_in_thread(allocate_a_mixture, NULL);
    Dl_info info;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "malloc"), &info));
    report("served_by_cling", strstr(info.dli_fname, "libcling") != NULL);
    report("secure", getauxval(AT_SECURE));
}

// The loader grows each thread's table of TLS blocks with realloc, inside __tls_get_addr.
static void *load_plugins(void *unused)
{
    for (size_t i = 0; i < case_number(1); i++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/%zu.so", case_argument(0), i);
        void *plugin = dlopen(path, RTLD_NOW);
        CHECK(plugin);
        int (*count)(void) = dlsym(plugin, "plugin_count");
        CHECK(count() == 1);
        warm_site(i, KIB);
    }
    return unused;
}

CASE(load_many_libraries_with_tls)
{
    run_in_thread(load_plugins, NULL);
    run_in_thread(load_plugins, NULL);
    load_plugins(NULL);
}

static pthread_key_t key;

// Sets itself again each time, so that it runs in the last round, after the allocator's own.
static void allocate_in_destructor(void *object)
{
    CHECK(all_bytes_are(object, 7, 100));
    free(object);
    allocate_a_mixture(NULL);
    if (++rounds % PTHREAD_DESTRUCTOR_ITERATIONS != 0)
        CHECK(pthread_setspecific(key, memset(malloc(100), 7, 100)) == 0);
}

static void *set_key(void *unused)
{
    CHECK(pthread_setspecific(key, memset(malloc(100), 7, 100)) == 0);
    // glibc frees this text itself, after the last destructor.
    CHECK(strerror(12345));
    return unused;
}

CASE(allocate_in_the_last_destructor)
{
    allocate_a_mixture(NULL);
    CHECK(pthread_key_create(&key, allocate_in_destructor) == 0);
    for (int i = 0; i < 20; i++)
        run_in_thread(set_key, NULL);
    size_t before = status_field("RssAnon:");
    for (int i = 0; i < 200; i++)
        run_in_thread(set_key, NULL);
    CHECK(rounds == 220 * PTHREAD_DESTRUCTOR_ITERATIONS);
    report("growth", growth_since(before, "RssAnon:"));
}

static void *survivor;

static void allocate_at_exit(void)
{
    for (size_t until = rounds + 4; rounds < until;)
        allocate_a_mixture(NULL);
    CHECK(all_bytes_are(survivor, 7, 100));
}

// exit() flushes streams last of all, after the destructors of every library.
static ssize_t allocate_in_last_flush(void *cookie, const char *text, size_t size)
{
    (void)cookie, (void)text;
    allocate_at_exit();
    free(survivor);
    report("flushed", size);
    return (ssize_t)size;
}

CASE(exit_while_threads_allocate)
{
    pthread_t thread;
    survivor = memset(malloc(100), 7, 100);
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = allocate_in_last_flush});
    CHECK(stream && fputc('x', stream) == 'x' && atexit(allocate_at_exit) == 0);
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&thread, NULL, allocate_for_ever, NULL) == 0);
}

CASE(inspect_threads_signals_and_limits)
{
    struct rlimit files;
    allocate_a_mixture(NULL);
    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
    report("threads", status_field("Threads:"));
    report("file_limit", files.rlim_cur);

    sigset_t blocked;
    stack_t stack;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && sigaltstack(NULL, &stack) == 0);
    report("has_signal_stack", !(stack.ss_flags & SS_DISABLE));
    size_t changed = 0;
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (sigaction(signal, NULL, &action) == 0)
            changed += action.sa_handler != SIG_DFL || sigismember(&blocked, signal);
    }
    report("signals_changed", changed);
}

static void take_every_lock(void)
{
    free(memset(allocate_at(0, 40 * KIB), 1, 40 * KIB));
    warm_site(rounds++ % SITE_COUNT, 4 * KIB);
    malloc_trim(0);
}

static void *take_locks_for_ever(void *unused)
{
    for (;;)
        take_every_lock();
    return unused;
}

// On one processor, a real-time thread keeps waking up while an ordinary one holds a lock. Were it
// to spin, the holder could not run, and the kernel would end the process for RLIMIT_RTTIME.
CASE(contend_with_a_real_time_thread)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, take_locks_for_ever, NULL) == 0);
    CHECK(setrlimit(RLIMIT_RTTIME, &(struct rlimit){500000, 500000}) == 0);
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1}) != 0)
        case_skip("real-time scheduling is not permitted");
    for (int i = 0; i < 300; i++) {
        usleep(100);
        take_every_lock();
    }
}

static void *allocate_with_cancellation_pending(void *finished)
{
    CHECK(pthread_cancel(pthread_self()) == 0);
    allocate_a_mixture(NULL);
    malloc_trim(0);
    *(bool *)finished = true;
    pthread_testcancel();
    return NULL;
}

CASE(allocate_while_cancelled)
{
    bool finished = false;
    run_in_thread(allocate_with_cancellation_pending, &finished);
    CHECK(finished);
}

// As coroutine libraries do: a stack from the heap, with a guard page of the program's making.
CASE(use_heap_memory_as_a_guarded_stack)
{
    size_t page = (size_t)getpagesize();
    for (size_t round = 0; round < 20; round++) {
        size_t size = round % 2 ? 256 * KIB : 28 * KIB;
        char *stack = valloc(page + size);
        CHECK(stack && mprotect(stack, page, PROT_NONE) == 0);
        pthread_t thread;
        pthread_attr_t attributes;
        CHECK(pthread_attr_init(&attributes) == 0);
        CHECK(pthread_attr_setstack(&attributes, stack + page, size) == 0);
        CHECK(pthread_create(&thread, &attributes, allocate_a_mixture, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
        CHECK(mprotect(stack, page, PROT_READ | PROT_WRITE) == 0);
        free(memset(stack, 1, page + size));
    }
}
