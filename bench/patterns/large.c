/* Large objects. */
#include "patterns.h"

#include <string.h>
#include <sys/mman.h>

/* Zeroed tables of 33 and 48 MiB, each with a few entries, are replaced in turn. */
PATTERN(sparse_tables)
{
    enum { LIVE = 16 };
    void *tables[LIVE] = {0};
    for (size_t step = 0; step < 400 * scale; step++) {
        size_t size = step % 2 ? 48 * MIB : 33 * MIB;
        drop(tables[step % LIVE]);
        char *table = tables[step % LIVE] = checked(calloc(size, 1));
        for (int entry = 0; entry < 3; entry++)
            table[random_between(0, size - 1)] = 1;
    }
    drop_all(tables, LIVE);
}

/* A zeroed table is filled and dropped, again and again. */
PATTERN(dense_tables)
{
    for (size_t step = 0; step < 150 * scale; step++)
        drop(touch(calloc(2 * MIB, 1), 2 * MIB));
}

/* Beside a reservation that is never touched, many small objects come and go. */
PATTERN(idle_reservation)
{
    void *reservation = checked(malloc(400 * MIB * scale));
    size_t count = 20 * KIB * scale;
    void **objects = table_new(count);
    for (size_t i = 0; i < count; i++)
        objects[i] = touch(malloc(KIB), 1);
    drop_all(objects, count);
    metric("shrunk", status_bytes("VmRSS:"));
    free(objects);
    free(reservation);
}

/* Read buffers get a few bytes each, and a garbage collector frees them in batches. */
PATTERN(read_buffers)
{
    enum { BATCH = 1000 };
    void *buffers[BATCH];
    for (size_t batch = 0; batch < 10 * scale; batch++) {
        for (size_t i = 0; i < BATCH; i++)
            buffers[i] = fill(malloc(64 * KIB), 100);
        drop_all(buffers, BATCH);
    }
}

static void shrink_and_keep(size_t count, size_t filled, size_t least, size_t most)
{
    void **kept = table_new(count);
    for (size_t i = 0; i < count; i++)
        kept[i] = checked(realloc(fill(malloc(filled), filled), random_between(least, most)));
    drop_all(kept, count);
    free(kept);
}

/* A buffer is filled, shrunk to what is worth keeping, and kept. */
PATTERN(shrunk_reads)
{
    shrink_and_keep(400 * scale, 64 * KIB, 10 * KIB, 44 * KIB);
}

PATTERN(shrunk_scratch)
{
    free(checked(malloc(4 * MIB))); /* after which glibc stops mapping such buffers */
    shrink_and_keep(60 * scale, 2 * MIB, 40 * KIB, 200 * KIB);
}

/* One loop walks many arrays side by side. */
PATTERN(parallel_arrays)
{
    enum { ARRAYS = 24, LENGTH = 8 * KIB };
    float *arrays[ARRAYS];
    for (size_t i = 0; i < ARRAYS; i++)
        arrays[i] = checked(calloc(LENGTH + 4 * KIB, sizeof(float)));
    for (size_t pass = 0; pass < 100 * scale; pass++)
        for (size_t at = 0; at < LENGTH; at++)
            for (size_t i = 0; i < ARRAYS; i++)
                arrays[i][at] += 1;
    drop_all((void **)arrays, ARRAYS);
}

/* Secrets are locked in memory at one site after another, and freed as they are. */
PATTERN(locked_buffers)
{
    for (size_t site = 0; site < 20 * scale; site++) {
        void *secret = allocate_at(site, 40 * MIB);
        if (mlock(secret, MIB) != 0)
            abort();
        drop(fill(secret, MIB));
    }
    metric("locked", status_bytes("VmLck:"));
}

/* One site serves buffers of several alignments, of which many are free at a time. */
PATTERN(aligned_buffers)
{
    size_t count = 1000 * scale;
    void **buffers = table_new(count);
    for (size_t round = 0; round < 4; round++) {
        for (size_t i = 0; i < count; i++)
            buffers[i] = touch(aligned_alloc(round % 2 ? 256 * KIB : PAGE, 256 * KIB), 4 * PAGE);
        drop_all(buffers, count);
    }
    free(buffers);
}

static void replace_at_random(size_t steps, size_t count, size_t least, size_t most)
{
    void **live = table_new(count);
    for (size_t step = 0; step < steps; step++) {
        size_t victim = random_between(0, count - 1);
        size_t size = random_between(least, most);
        drop(live[victim]);
        live[victim] = fill(malloc(size), size);
    }
    drop_all(live, count);
    free(live);
}

/* Buffers of 5 to 25 MB are replaced at random. */
PATTERN(random_buffers)
{
    replace_at_random(20 * scale, 12, 5000000, 25000000);
}

/* So are the entries of a cache, which measure from 1 to 200 KiB. */
PATTERN(cache_entries)
{
    replace_at_random(3000 * scale, 500, KIB, 200 * KIB);
}

static size_t steps_per_thread;

static void *use_frames(void *unused)
{
    for (size_t step = 0; step < steps_per_thread; step++)
        drop(fill(malloc(random_between(40 * KIB, 120 * KIB)), 256));
    return unused;
}

/* Four threads each take a large buffer for a moment. */
PATTERN(buffers_on_threads)
{
    steps_per_thread = 40000 * scale;
    run_threads(use_frames, 4);
}

/* Array code: each step of an expression makes a large temporary, at a site of its own. */
PATTERN(temporaries)
{
    enum { STEPS = 8, LENGTH = MIB };
    double *value = checked(calloc(LENGTH, sizeof *value));
    for (size_t step = 0; step < STEPS * 3 * scale; step++) {
        double *next = allocate_at(step % STEPS, LENGTH * sizeof *next);
        for (size_t i = 0; i < LENGTH; i++)
            next[i] = value[i] / 2 + 1;
        free(value);
        value = next;
    }
    drop(value);
}

/* Vectors grow by allocating half as much again, copying and freeing, as C++'s do. */
PATTERN(growing_vectors)
{
    for (size_t round = 0; round < 4 * scale; round++) {
        char *vector = fill(malloc(16), 16);
        size_t limit = random_between(MIB, 16 * MIB);
        for (size_t size = 16, next = 24; size < limit; size = next, next += next / 2) {
            char *grown = memcpy(checked(malloc(next)), vector, size);
            free(vector);
            vector = grown;
            fill(vector + size, next - size);
        }
        drop(vector);
    }
}

/* A buffer is grown and trimmed by realloc in turn. */
PATTERN(breathing_buffer)
{
    char *buffer = fill(malloc(KIB), KIB);
    for (size_t step = 0, size = KIB; step < 1000 * scale; step++) {
        size_t next = random_between(20 * KIB, 600 * KIB);
        buffer = checked(realloc(buffer, next));
        if (next > size)
            fill(buffer + size, next - size);
        size = next;
    }
    drop(buffer);
}
