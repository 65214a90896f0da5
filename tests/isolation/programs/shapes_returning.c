/* Wrappers that return the allocation, each doing something else on the side. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "shape.h"

SHAPE(direct, malloc(size), free);
SHAPE(xmalloc, xmalloc(size), free);

#define NEST(outer, inner)                                                                         \
    static OUT_OF_LINE void *outer(size_t size)                                                    \
    {                                                                                              \
        void *object = inner(size);                                                                \
        KEEP(object);                                                                              \
        return object;                                                                             \
    }                                                                                              \
    SHAPE(outer, outer(size), free)

NEST(nested_2, xmalloc);
NEST(nested_3, nested_2);
NEST(nested_4, nested_3);
NEST(nested_5, nested_4);
NEST(nested_6, nested_5);
NEST(nested_7, nested_6);

static OUT_OF_LINE void *pass_on(size_t size)
{
    return xmalloc(size);
}
SHAPE(tail_call, pass_on(size), free);

/* When optimised, this ends in a jump to memset, which returns the pointer for it. */
static OUT_OF_LINE void *zeroed(size_t size)
{
    return memset(xmalloc(size), 0, size);
}
SHAPE(memset, zeroed(size), free);

static OUT_OF_LINE void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count, size));
}
SHAPE(calloc, xcalloc(size / 8, 8), free);

static OUT_OF_LINE void *xmemalign(size_t size)
{
    void *object;
    return posix_memalign(&object, 64, size) ? NULL : object;
}
SHAPE(posix_memalign, xmemalign(size), free);

static OUT_OF_LINE void *with_header(size_t header, size_t size)
{
    size_t *start = xmalloc(header + size);
    size_t *object = start + header / sizeof *start;
    object[-1] = header;
    return object;
}

static void free_with_header(void *object)
{
    free((char *)object - ((size_t *)object)[-1]);
}
SHAPE(header, with_header(16, size), free_with_header);
SHAPE(big_header, with_header(1024, size), free_with_header);

static OUT_OF_LINE void *aligned_by_hand(size_t alignment, size_t size)
{
    uintptr_t start = (uintptr_t)xmalloc(size + alignment);
    size_t *object = (size_t *)((start + alignment) & -alignment);
    object[-1] = (uintptr_t)object - start;
    return object;
}
SHAPE(aligned_by_hand, aligned_by_hand(4096, size), free_with_header);

/* The record, a third type, has the object's size and comes through the same xmalloc. */
static OUT_OF_LINE void *with_record(size_t size, int record_first)
{
    void **first = xmalloc(size + 16), **second = xmalloc(size + 16);
    void **record = record_first ? first : second, **start = record_first ? second : first;
    *start = claim(record, size, 2);
    return start + 2;
}

static void free_with_record(void *object)
{
    void **start = (void **)object - 2;
    free(*start);
    free(start);
}
SHAPE(record_before, with_record(size, 1), free_with_record);
SHAPE(record_after, with_record(size, 0), free_with_record);

/* Both calls are to malloc itself, so two probes want the same return slot. */
static OUT_OF_LINE void *tracked(size_t size)
{
    void **record = checked(malloc(2 * sizeof *record));
    void **start = checked(malloc(size + 16));
    record[0] = start;
    *start = claim(record, 2 * sizeof *record, 2);
    return start + 2;
}
SHAPE(bookkeeping, tracked(size), free_with_record);

static OUT_OF_LINE void *locked(size_t size)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    void *object = malloc(size);
    pthread_mutex_unlock(&lock);
    return object;
}
SHAPE(mutex, locked(size), free);

/* The log line is itself allocated, through the same xmalloc, before the wrapper returns. */
static OUT_OF_LINE void *logged(size_t size)
{
    void *object = xmalloc(size);
    char *line = claim(xmalloc(48), 48, 2);
    snprintf(line, 48, "%zu bytes", size);
    free(line);
    return object;
}
SHAPE(logging, logged(size), free);

static OUT_OF_LINE void *retrying(size_t size)
{
    for (int attempt = 0; attempt < 3; attempt++) {
        void *object = malloc(size);
        if (object || errno != ENOMEM)
            return object;
    }
    abort();
}
SHAPE(retry_loop, retrying(size), free);

static OUT_OF_LINE void *sum_of_sizes(int count, ...)
{
    va_list sizes;
    size_t total = 0;
    va_start(sizes, count);
    while (count--)
        total += va_arg(sizes, size_t);
    va_end(sizes);
    return checked(malloc(total));
}
SHAPE(variadic, sum_of_sizes(2, size - 8, (size_t)8), free);

struct allocator {
    void *(*allocate)(struct allocator *self, size_t size);
    _Atomic size_t total;
};

static void *counting_allocate(struct allocator *self, size_t size)
{
    void *object = malloc(size);
    self->total += size;
    return object;
}

static struct allocator counting = {counting_allocate, 0};
static struct allocator *volatile current = &counting;
SHAPE(function_pointer, current->allocate(current, size), free);

/* It hands its object up through so many mixes of calls that they stop counting as sites. */
static OUT_OF_LINE void *branching(size_t size, unsigned choices) // NOLINT(misc-no-recursion)
{
    void *object;
    switch (choices % 8) {
#define BRANCH(n)                                                                                  \
    case n:                                                                                        \
        object = branching(size, choices / 8);                                                     \
        __asm__ volatile("# " #n : : "r"(object) : "memory");                                      \
        return object;
        BRANCH(1)
        BRANCH(2)
        BRANCH(3) BRANCH(4) BRANCH(5) BRANCH(6) BRANCH(7) default : return checked(malloc(size));
    }
}

static void *branch_at_random(size_t size)
{
    static _Thread_local unsigned state;
    state = state * 1664525 + 1013904223;
    return branching(size, state >> 20);
}

static void exhaust_branches(void)
{
    for (int i = 0; i < 50000; i++)
        free(branch_at_random(16));
}
PREPARED_SHAPE(branching_recursion, branch_at_random(size), free, exhaust_branches);
