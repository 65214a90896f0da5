/*
 * Micro-benchmarks. Each runs once on every worker thread and returns a checksum of bytes that it
 * read back from the heap, which must be the same on every allocator.
 */
#ifndef MICRO_H
#define MICRO_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

enum { MAX_WORKERS = 64 };

struct worker {
    unsigned index;
    unsigned workers;
    size_t steps;
    size_t parameter;
    uint64_t random;
};

uint64_t pair_run(struct worker *worker);
uint64_t wrapped_run(struct worker *worker);
uint64_t sites_run(struct worker *worker);
uint64_t lifetimes_run(struct worker *worker);
uint64_t remote_run(struct worker *worker);
uint64_t churn_run(struct worker *worker);
uint64_t large_run(struct worker *worker);
uint64_t append_run(struct worker *worker);
uint64_t doubling_run(struct worker *worker);

/* A number in [0, limit). */
static inline size_t worker_random(struct worker *worker, uint32_t limit)
{
    worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
    return (worker->random >> 32) * limit >> 32;
}

/* A size from `least` up, with each of the doublings equally likely. */
static inline size_t worker_size(struct worker *worker, uint32_t least, uint32_t doublings)
{
    uint32_t floor = least << worker_random(worker, doublings);
    return floor + worker_random(worker, floor);
}

static inline unsigned char *object_mark(unsigned char *object, size_t mark)
{
    if (!object)
        abort();
    *(volatile unsigned char *)object = (unsigned char)mark;
    return object;
}

/* Frees the object, if there is one, and returns its mark. */
static inline unsigned object_drop(unsigned char *object)
{
    if (!object)
        return 0;
    unsigned mark = *(volatile unsigned char *)object;
    free(object);
    return mark;
}

static inline uint64_t objects_drop(unsigned char **objects, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += object_drop(objects[i]);
    return sum;
}

#endif
