/* Objects of many sizes that live for different times, and that move between threads. */
#include "micro.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static unsigned char **table_new(size_t count)
{
    unsigned char **table = (unsigned char **)calloc(count, sizeof *table);
    if (!table)
        abort();
    return table;
}

static uint64_t table_drop(unsigned char **table, size_t count)
{
    uint64_t sum = objects_drop(table, count);
    free((void *)table);
    return sum;
}

/* Most objects die within a few steps, some after thousands, and one in 16 much later. */
uint64_t lifetimes_run(struct worker *worker)
{
    enum { YOUNG = 16, MIDDLE = 2048, OLD = 65536 };
    unsigned char **live = table_new(OLD);
    uint64_t sum = 0;
    for (size_t step = 0; step < worker->steps; step++) {
        size_t luck = worker_random(worker, 16);
        uint32_t span = luck < 4 ? MIDDLE : YOUNG;
        size_t victim = worker_random(worker, luck == 0 ? OLD : span);
        sum += object_drop(live[victim]);
        live[victim] = object_mark(malloc(worker_size(worker, 16, 6)), step);
    }
    return sum + table_drop(live, OLD);
}

enum { BATCH = 256, QUEUED_BATCHES = 16 };

/* One worker writes and the next one reads; each count releases the batches that it covers. */
static struct queue {
    _Alignas(64) atomic_size_t written;
    _Alignas(64) atomic_size_t read;
    _Alignas(64) unsigned char *batches[QUEUED_BATCHES][BATCH];
} queues[MAX_WORKERS];

/* The workers form a ring, each freeing what the one before allocated. */
uint64_t remote_run(struct worker *worker)
{
    struct queue *out = &queues[(worker->index + 1) % worker->workers];
    struct queue *in = &queues[worker->index];
    size_t batches = worker->steps / BATCH;
    uint64_t sum = 0;
    for (size_t written = 0, read = 0; written < batches || read < batches;) {
        size_t done = written + read;
        if (written < batches && written - atomic_load(&out->read) < QUEUED_BATCHES) {
            for (size_t i = 0; i < BATCH; i++)
                out->batches[written % QUEUED_BATCHES][i] =
                    object_mark(malloc(worker_size(worker, 16, 4)), i);
            atomic_store(&out->written, ++written);
        }
        if (read < atomic_load(&in->written)) {
            sum += objects_drop(in->batches[read % QUEUED_BATCHES], BATCH);
            atomic_store(&in->read, ++read);
        }
        if (written + read == done)
            sched_yield();
    }
    return sum;
}

enum { SESSIONS = 4096, STEPS_PER_SHIFT = 50000 };

struct shift {
    struct worker *worker;
    unsigned char **sessions;
    uint64_t sum;
};

static void *shift_run(void *argument)
{
    struct shift *shift = argument;
    for (size_t step = 0; step < STEPS_PER_SHIFT; step++) {
        unsigned char **session = &shift->sessions[worker_random(shift->worker, SESSIONS)];
        shift->sum += object_drop(*session);
        *session = object_mark(malloc(worker_size(shift->worker, 16, 6)), step);
    }
    return NULL;
}

/* A server's sessions are replaced at random, by threads that end and leave them to a new one. */
uint64_t churn_run(struct worker *worker)
{
    struct shift shift = {worker, table_new(SESSIONS), 0};
    for (size_t step = 0; step < worker->steps; step += STEPS_PER_SHIFT) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, shift_run, &shift) != 0)
            abort();
        pthread_join(thread, NULL);
    }
    return shift.sum + table_drop(shift.sessions, SESSIONS);
}
