/* The fast paths: an allocation that is freed at once, or soon. */
#include "micro.h"

#define NOT_INLINED __attribute__((noinline))

uint64_t pair_run(struct worker *worker)
{
    uint64_t sum = 0;
    for (size_t step = 0; step < worker->steps; step++)
        sum += object_drop(object_mark(malloc(worker->parameter), step));
    return sum;
}

#define WRAPPER(name, inner)                                                                       \
    static NOT_INLINED void *name(size_t size)                                                     \
    {                                                                                              \
        void *object = inner(size);                                                                \
        if (!object)                                                                               \
            abort();                                                                               \
        return object;                                                                             \
    }
WRAPPER(wrapper1, malloc)
WRAPPER(wrapper2, wrapper1)
WRAPPER(wrapper3, wrapper2)
WRAPPER(wrapper4, wrapper3)

/* The parameter is the number of wrappers, from 1 to 4. */
uint64_t wrapped_run(struct worker *worker)
{
    static void *(*const wrappers[])(size_t) = {wrapper1, wrapper2, wrapper3, wrapper4};
    void *(*allocate)(size_t) = wrappers[(worker->parameter - 1) % 4];
    uint64_t sum = 0;
    for (size_t step = 0; step < worker->steps; step++)
        sum += object_drop(object_mark(allocate(64), step));
    return sum;
}

/* X(10000) to X(13333), counting in base four: 256 different numbers. */
#define TIMES_4(X, n) X(n##0) X(n##1) X(n##2) X(n##3)
#define TIMES_16(X, n) TIMES_4(X, n##0) TIMES_4(X, n##1) TIMES_4(X, n##2) TIMES_4(X, n##3)
#define TIMES_64(X, n) TIMES_16(X, n##0) TIMES_16(X, n##1) TIMES_16(X, n##2) TIMES_16(X, n##3)
#define TIMES_256(X, n) TIMES_64(X, n##0) TIMES_64(X, n##1) TIMES_64(X, n##2) TIMES_64(X, n##3)
#define EACH_SITE(X) TIMES_256(X, 1) TIMES_256(X, 2) TIMES_256(X, 3) TIMES_256(X, 4)

/* Each has a mark of its own, so that the compiler cannot fold two into one. */
#define SITE(n)                                                                                    \
    static NOT_INLINED void site##n(unsigned char **slot)                                          \
    {                                                                                              \
        *slot = object_mark(malloc((size_t)16 * (1 + (n) % 13)), 0);                               \
        *(volatile unsigned *)*slot = (n);                                                         \
    }
#define SITE_ENTRY(n) site##n,
EACH_SITE(SITE)

/* The parameter is the number of sites, up to 1,024. They are called in random order. */
uint64_t sites_run(struct worker *worker)
{
    enum { LIVE = 1024 };
    static void (*const sites[])(unsigned char **) = {EACH_SITE(SITE_ENTRY)};
    if (worker->parameter > sizeof sites / sizeof *sites)
        abort();
    unsigned char *live[LIVE] = {0};
    uint64_t sum = 0;
    for (size_t step = 0; step < worker->steps; step++) {
        sum += object_drop(live[step % LIVE]);
        sites[worker_random(worker, (uint32_t)worker->parameter)](&live[step % LIVE]);
    }
    return sum + objects_drop(live, LIVE);
}
