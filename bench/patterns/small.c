/* Small objects, on one thread. */
#include "patterns.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

extern const char *plugin_path;

/* Pairs of sites take turns to fill 32 MiB and free it. Then the program forks. */
PATTERN(phases)
{
    enum { COUNT = 8 * KIB, FORKS = 20 };
    static void *objects[COUNT];
    for (size_t phase = 0; phase < 4 * scale; phase++) {
        for (size_t i = 0; i < COUNT; i++)
            objects[i] = touch(allocate_at(2 * phase + i % 2, PAGE), 1);
        drop_all(objects, COUNT);
    }
    malloc_trim(0);
    for (int i = 0; i < FORKS; i++) {
        if (fork() == 0)
            _exit(0);
        wait(NULL);
    }
}

/* A plugin is loaded, run and unloaded. */
PATTERN(plugin_reloads)
{
    for (size_t round = 0; round < 100 * scale; round++) {
        void *plugin = checked(dlopen(plugin_path, RTLD_NOW));
        ((void (*)(void))checked(dlsym(plugin, "plugin_run")))();
        dlclose(plugin);
    }
}

/* Returns its innermost object through any of eight calls. */
static OPAQUE unsigned char *descend(size_t depth) // NOLINT(misc-no-recursion)
{
    unsigned char *node;
    switch (depth ? random_between(1, 8) : 0) {
#define BRANCH(n)                                                                                  \
    case n:                                                                                        \
        node = descend(depth - 1);                                                                 \
        node[n] = n;                                                                               \
        return node;
        BRANCH(1)
        BRANCH(2)
        BRANCH(3)
        BRANCH(4) BRANCH(5) BRANCH(6) BRANCH(7) BRANCH(8) default : return checked(calloc(32, 1));
    }
}

/* A recursive parser hands each node up to its caller. */
PATTERN(recursive_parser)
{
    for (size_t step = 0; step < 100000 * scale; step++)
        drop(descend(random_between(0, 12)));
}

static OPAQUE void visit(size_t depth) // NOLINT(misc-no-recursion)
{
    void *note = fill(malloc(48), 48);
    if (depth > 0)
        visit(depth - 1);
    drop(note);
}

/* One site is reached at 20,000 depths of the stack. */
PATTERN(deep_recursion)
{
    for (size_t round = 0; round < 20 * scale; round++)
        visit(20000);
}

/* A heap of 2 MiB is spread over 400 sites, half of which make strings of many lengths. */
PATTERN(busy_sites)
{
    enum { LIVE = 16 * KIB };
    static void *live[LIVE];
    for (size_t step = 0; step < 300000 * scale; step++) {
        size_t victim = random_between(0, LIVE - 1);
        size_t site = random_between(0, 399);
        size_t size = site % 2 ? random_between(8, 200) : 16 + site % 13 * 16;
        drop(live[victim]);
        live[victim] = fill(allocate_at(site, size), size);
    }
    drop_all(live, LIVE);
}

/* A garbage-collected program builds 100 MiB of objects and frees all but the last. */
PATTERN(sawtooth)
{
    enum { COUNT = 800 * KIB };
    void **objects = table_new(COUNT);
    void *survivor = NULL;
    for (size_t cycle = 0; cycle < scale; cycle++) {
        for (size_t i = 0; i < COUNT; i++)
            objects[i] = touch(allocate_at(i % 5, 64 + i % 5 * 32), 1);
        drop(survivor);
        survivor = objects[COUNT - 1];
        drop_all(objects, COUNT - 1);
    }
    drop(survivor);
    free(objects);
}

/* The records in a queue grow longer as the program runs. */
PATTERN(drifting_sizes)
{
    enum { LIVE = 8 * KIB };
    static void *queue[LIVE];
    size_t steps = 100000 * scale;
    for (size_t step = 0; step < steps; step++) {
        size_t size = 16 + 3000 * step / steps + random_between(0, 100);
        drop(queue[step % LIVE]);
        queue[step % LIVE] = fill(malloc(size), size);
    }
    drop_all(queue, LIVE);
}

/* Forty functions each need a scratch buffer of 16 to 96 KiB for a moment. */
PATTERN(scratch_buffers)
{
    for (size_t step = 0; step < 10000 * scale; step++) {
        size_t size = (1 + step % 40 % 6) * 16 * KIB;
        drop(fill(allocate_at(step % 40, size), size));
    }
}

/* A service polls its allocator's figures, and trims it, beside a heap of 50 MiB. */
PATTERN(monitored_heap)
{
    enum { LIVE = 200 * KIB };
    void **live = table_new(LIVE);
    for (size_t step = 0; step < LIVE + 100000 * scale; step++) {
        size_t victim = step < LIVE ? step : random_between(0, LIVE - 1);
        drop(live[victim]);
        live[victim] = fill(allocate_at(victim % 50, 256), 256);
        if (step % 20000 == 0 && mallinfo2().uordblks != SIZE_MAX)
            malloc_trim(0);
    }
    drop_all(live, LIVE);
    free(live);
}

static ucontext_t scheduler, coroutine;

static OPAQUE void *allocate_in_wide_frame(size_t size)
{
    volatile char line[6 * KIB];
    line[0] = 0;
    void *object = checked(malloc(size));
    return line[0] ? NULL : object;
}

static void serve_connection(void)
{
    for (size_t step = 0; step < 200; step++)
        drop(fill(allocate_in_wide_frame(32 + step % 8 * 48), 32));
}

/* Each connection runs on a coroutine, whose stack comes from the heap. */
PATTERN(coroutines)
{
    enum { STACKS = 200, STACK_SIZE = 64 * KIB };
    void *stacks[STACKS] = {0};
    for (size_t step = 0; step < 2000 * scale; step++) {
        free(stacks[step % STACKS]);
        getcontext(&coroutine);
        coroutine.uc_stack.ss_sp = stacks[step % STACKS] = checked(malloc(STACK_SIZE));
        coroutine.uc_stack.ss_size = STACK_SIZE;
        coroutine.uc_link = &scheduler;
        makecontext(&coroutine, serve_connection, 0);
        swapcontext(&scheduler, &coroutine);
    }
    for (size_t i = 0; i < STACKS; i++)
        free(stacks[i]);
}
