/* Many threads. */
#include "patterns.h"

#include <malloc.h>
#include <pthread.h>

enum { USED_SITES = 250 };

static size_t rounds;
static pthread_barrier_t barrier;

/* Uses objects of 24 bytes to 6 KiB, one at a time. */
static void *use_every_site(void *unused)
{
    for (size_t step = 0; step < rounds * USED_SITES; step++) {
        size_t size = (size_t)24 << step % USED_SITES % 9;
        drop(fill(allocate_at(step % USED_SITES, size), size));
    }
    return unused;
}

/* Each request gets a new thread. */
PATTERN(thread_per_request)
{
    rounds = 3;
    for (size_t request = 0; request < 100 * scale; request++)
        run_threads(use_every_site, 1);
}

static void *work_then_idle(void *number)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    use_every_site(NULL);
    pthread_mutex_unlock(&turn);
    if (pthread_barrier_wait(&barrier) != 0) { /* one thread, once all are here */
        malloc_trim(0);
        metric("shrunk", status_bytes("VmRSS:"));
    }
    pthread_barrier_wait(&barrier);
    return number;
}

/* The workers of a pool each have a spell of work, and then stand idle. */
PATTERN(idle_threads)
{
    enum { THREADS = 48 };
    rounds = 20 * scale;
    pthread_barrier_init(&barrier, NULL, THREADS);
    run_threads(work_then_idle, THREADS);
}

enum { STAGES = 3, BATCH = 2000 };
static void *batches[STAGES][BATCH];

static void *run_stage(void *number)
{
    size_t stage = (size_t)number;
    for (size_t round = 0; round < rounds; round++) {
        void **batch = batches[(round + STAGES - stage) % STAGES];
        for (size_t i = 0; i < BATCH; i++) {
            size_t size = random_between(20, 1500);
            drop(batch[i]);
            batch[i] = stage + 1 < STAGES ? fill(allocate_at(stage * 8 + i % 8, size), size) : NULL;
        }
        pthread_barrier_wait(&barrier);
    }
    return number;
}

/* Each stage of a pipeline frees the messages of the one before, and makes its own. */
PATTERN(pipeline)
{
    rounds = 30 * scale;
    pthread_barrier_init(&barrier, NULL, STAGES);
    run_threads(run_stage, STAGES);
}
