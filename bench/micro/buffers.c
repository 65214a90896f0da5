/* Large buffers, and buffers that grow. Every page that is asked for is written to. */
#include "micro.h"

enum { PAGE = 4096, KIB = 1024 };

static unsigned char *buffer_touch(unsigned char *buffer, size_t from, size_t to)
{
    if (!buffer)
        abort();
    for (size_t offset = from; offset < to; offset += PAGE)
        object_mark(buffer + offset, to);
    return buffer;
}

/* Sixteen live buffers of 64 KiB to 4 MiB, replaced at random. */
uint64_t large_run(struct worker *worker)
{
    enum { LIVE = 16 };
    unsigned char *live[LIVE] = {0};
    uint64_t sum = 0;
    for (size_t step = 0; step < worker->steps; step++) {
        size_t victim = worker_random(worker, LIVE);
        size_t size = worker_size(worker, 64 * KIB, 6);
        sum += object_drop(live[victim]);
        live[victim] = buffer_touch(malloc(size), 0, size);
    }
    return sum + objects_drop(live, LIVE);
}

/* Eight strings grow side by side, by exactly what is appended, to between 256 bytes and 64 KiB. */
uint64_t append_run(struct worker *worker)
{
    enum { LIVE = 8 };
    unsigned char *strings[LIVE] = {0};
    size_t lengths[LIVE] = {0};
    size_t limits[LIVE] = {0};
    uint64_t sum = 0;
    for (size_t step = 0; step < worker->steps; step++) {
        size_t i = worker_random(worker, LIVE);
        if (lengths[i] >= limits[i]) {
            sum += object_drop(strings[i]);
            strings[i] = NULL;
            lengths[i] = 0;
            limits[i] = worker_size(worker, 256, 8);
        }
        size_t length = lengths[i] + worker_size(worker, 8, 4);
        strings[i] = buffer_touch(realloc(strings[i], length), lengths[i], length);
        lengths[i] = length;
    }
    return sum + objects_drop(strings, LIVE);
}

/* Each step doubles an array until it passes a size between 64 KiB and 32 MiB. */
uint64_t doubling_run(struct worker *worker)
{
    uint64_t sum = 0;
    for (size_t step = 0; step < worker->steps; step++) {
        size_t limit = worker_size(worker, 64 * KIB, 9);
        unsigned char *array = NULL;
        for (size_t size = 0, next = 64; size < limit; size = next, next *= 2)
            array = buffer_touch(realloc(array, next), size, next);
        sum += object_drop(array);
    }
    return sum;
}
