// How much memory patterns with many threads cost.
#include "cases.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 500, BATCH = 2000, BATCHES = 200 };

static pthread_barrier_t barrier;
static size_t sites_per_thread;

static void *hold_one_object_per_site(void *unused)
{
    void *objects[200];
    for (size_t site = 0; site < sites_per_thread; site++)
        objects[site] = memset(allocate_at(site, 16 + site % 8 * 16), 1, 16);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    for (size_t site = 0; site < sites_per_thread; site++)
        free(objects[site]);
    return unused;
}

static void hold_objects(size_t count, size_t sites)
{
    pthread_t threads[MAX_THREADS];
    pthread_attr_t attributes;
    size_t before = status_field("RssAnon:");
    sites_per_thread = sites;
    CHECK(pthread_barrier_init(&barrier, NULL, (unsigned)count + 1) == 0);
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, 64 * KIB) == 0);
    for (size_t i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &attributes, hold_one_object_per_site, NULL) == 0);
    pthread_barrier_wait(&barrier);
    report("memory", growth_since(before, "RssAnon:"));
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    report("peak", status_field("VmHWM:"));
}

CASE(five_hundred_threads_over_two_hundred_sites)
{
    hold_objects(500, 200);
}

// Takes a scale, for the tests of linear growth.
CASE(scale_threads)
{
    hold_objects(20 * case_number(0), 50);
}

static void *batches[2][BATCH];
static sem_t filled, emptied;

static void *consume(void *unused)
{
    for (size_t n = 0; n < BATCHES; n++) {
        sem_wait(&filled);
        for (size_t i = 0; i < BATCH; i++)
            free(batches[n % 2][i]);
        sem_post(&emptied);
    }
    return unused;
}

CASE(produce_and_consume)
{
    pthread_t consumer;
    CHECK(sem_init(&filled, 0, 0) == 0 && sem_init(&emptied, 0, 2) == 0);
    CHECK(pthread_create(&consumer, NULL, consume, NULL) == 0);
    for (size_t n = 0; n < BATCHES; n++) {
        sem_wait(&emptied);
        for (size_t i = 0; i < BATCH; i++) {
            size_t size = i == 0 ? 100 * KIB : (size_t)64 << i % 4;
            batches[n % 2][i] = memset(allocate_at(i == 0 ? 4 : i % 4, size), 1, size);
        }
        sem_post(&filled);
        if (n == BATCHES / 10)
            report("early", status_field("VmHWM:"));
    }
    CHECK(pthread_join(consumer, NULL) == 0);
    report("late", status_field("VmHWM:"));
}

// Frees what the previous thread left, keeps one site busy, and leaves something for the next.
static void *live_briefly(void *legacy)
{
    free(*(void **)legacy);
    warm_site(0, 512);
    *(void **)legacy = memset(allocate_at(1, 200), 1, 200);
    return NULL;
}

// Takes the number of threads.
CASE(short_threads)
{
    void *legacy = NULL;
    size_t count = case_number(0);
    for (size_t n = 0; n < count; n++) {
        run_in_thread(live_briefly, &legacy);
        if (n == count / 10)
            report("early", status_field("VmHWM:"));
    }
    report("late", status_field("VmHWM:"));
}

static void *owned[100 * KIB];

static void *fill_then_idle(void *unused)
{
    for (size_t i = 0; i < COUNT(owned); i++)
        owned[i] = memset(allocate_at(i % 4, KIB), 1, KIB);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

// One thread makes 100 MiB and sleeps. Another frees it all, and makes 100 MiB elsewhere.
CASE(free_the_objects_of_an_idle_owner)
{
    pthread_t owner;
    CHECK(pthread_barrier_init(&barrier, NULL, 2) == 0);
    CHECK(pthread_create(&owner, NULL, fill_then_idle, NULL) == 0);
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < COUNT(owned); i++)
        free(owned[i]);
    for (size_t i = 0; i < COUNT(owned); i++)
        memset(allocate_at(5, KIB), 1, KIB);
    report("peak", status_field("VmHWM:"));
}
