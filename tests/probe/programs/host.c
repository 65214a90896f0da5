// What meeting new sites, and so unwinding, must not do to the process.
#include "probed.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

enum { SITES = 300, DESCRIPTORS = 16, PAINT = 0xc7 };

static atomic_bool done;
static atomic_size_t loads;
static sem_t inside_loader, may_leave;

OPAQUE static void allocate(void)
{
    ALLOCATE();
}

OPAQUE static void *inner_wrapper(size_t size)
{
    return hide_pointer(malloc(size));
}

OPAQUE static void *outer_wrapper(size_t size)
{
    return hide_pointer(inner_wrapper(size));
}

static void *meet_new_sites(void *unused)
{
    for (int n = 0; n < ROUNDS; n++) {
        allocate();
        free(realloc(outer_wrapper(OBJECT_SIZE), (size_t)n * 4 * KIB + 1));
    }
    for (size_t site = 0; site < SITES; site++)
        warm_site(site, KIB);
    return unused;
}

static void *open_plugin(void)
{
    void *plugin = dlopen(case_argument(0), RTLD_NOW);
    CHECK(plugin);
    return plugin;
}

static void *load_and_unload(void *unused)
{
    while (!done) {
        CHECK(dlclose(open_plugin()) == 0);
        loads++;
    }
    return unused;
}

CASE(dlopen_and_dlclose_in_a_loop)
{
    pthread_t loader;
    CHECK(pthread_create(&loader, NULL, load_and_unload, NULL) == 0);
    meet_new_sites(NULL);
    for (size_t site = SITES; site < SITE_COUNT || loads < 50; site++)
        warm_site(site % SITE_COUNT, KIB);
    done = true;
    CHECK(pthread_join(loader, NULL) == 0);
}

// Holds the loader's lock, and allocates, until the other thread has met all its sites.
static int allocate_while_iterating(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    sem_post(&inside_loader);
    for (size_t n = 0; sem_trywait(&may_leave) != 0; n++)
        warm_site(SITES + n % SITES, KIB);
    return 1;
}

static void *iterate_modules(void *unused)
{
    dl_iterate_phdr(allocate_while_iterating, NULL);
    return unused;
}

CASE(allocate_inside_dl_iterate_phdr)
{
    pthread_t iterator;
    CHECK(sem_init(&inside_loader, 0, 0) == 0 && sem_init(&may_leave, 0, 0) == 0);
    CHECK(pthread_create(&iterator, NULL, iterate_modules, NULL) == 0);
    sem_wait(&inside_loader);
    meet_new_sites(NULL);
    sem_post(&may_leave);
    CHECK(pthread_join(iterator, NULL) == 0);
}

static void check_defined_in(void *function, const char *library)
{
    Dl_info info;
    CHECK(dladdr(function, &info) && strstr(info.dli_fname, library));
}

CASE(load_a_plugin_that_throws)
{
    CHECK(!dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD));
    void *plugin = open_plugin();
    void *(*unwinder)(void) = dlsym(plugin, "plugin_unwinder");
    bool (*throw_and_catch)(size_t *) = dlsym(plugin, "plugin_throw_and_catch");
    check_defined_in(unwinder(), "libgcc_s");
    check_defined_in(dlsym(RTLD_DEFAULT, "backtrace"), "libc.so");
    for (int n = 0; n < ROUNDS; n++)
        CHECK(throw_and_catch(&planted));
}

CASE(close_and_reuse_all_descriptors)
{
    static const char text[] = "the program's own data";
    for (int file = STDERR_FILENO + 1; file < DESCRIPTORS; file++)
        CHECK(fcntl(file, F_GETFD) == -1);
    closefrom(STDERR_FILENO + 1);
    for (int file = STDERR_FILENO + 1; file < DESCRIPTORS; file++) {
        CHECK(memfd_create("data", 0) == file);
        CHECK(pwrite(file, text, sizeof text, 0) == sizeof text);
    }
    meet_new_sites(NULL);
    for (int file = STDERR_FILENO + 1; file < DESCRIPTORS; file++) {
        char contents[2 * sizeof text];
        CHECK(read(file, contents, sizeof contents) == sizeof text && strcmp(contents, text) == 0);
    }
    CHECK(fcntl(DESCRIPTORS, F_GETFD) == -1);
}

CASE(use_the_smallest_thread_stack)
{
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, meet_new_sites, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void run_coroutine(void)
{
    meet_new_sites(NULL);
}

// The stack lies between inaccessible pages, and is painted to show how much of it was used.
CASE(use_a_16k_coroutine_stack)
{
    size_t size = 16 * KIB;
    unsigned char *area = mmap(NULL, 9 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned char *stack = area + 4 * size;
    CHECK(area != MAP_FAILED && mprotect(stack, size, PROT_READ | PROT_WRITE) == 0);
    memset(stack, PAINT, size);

    ucontext_t coroutine;
    ucontext_t resumer;
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    coroutine.uc_link = &resumer;
    makecontext(&coroutine, run_coroutine, 0);
    CHECK(swapcontext(&resumer, &coroutine) == 0);

    size_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    report("stack_bytes", size - untouched);
}
