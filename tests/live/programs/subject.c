/* A process to look into. It takes commands on standard input, one a line, and answers each with
 * "ready". Between commands it allocates nothing, unless it has been told to go on. */
#include <cling.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#pragma weak cling_malloc_at
#pragma weak cling_collect

#define NOINLINE __attribute__((noinline))
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define SLOTS 3000
#define THREADS 3

static void *volatile sink;
static void *slots[SLOTS];
void *last_freed; /* for -fcling=nullify to invalidate */

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(*state >> 33);
}

static NOINLINE void *checked_alloc(size_t size)
{
    void *object = malloc(size); /* at:wrapper */
    if (!object)
        abort();
    return object;
}

static NOINLINE void keep_records(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sink = checked_alloc(48); /* at:records */
        void *brief = checked_alloc(48);
        free(last_freed = brief);
    }
}

static NOINLINE void keep_buffers(size_t count)
{
    for (size_t i = 0; i < count; i++)
        sink = malloc(2 * MIB); /* at:buffers */
}

/* Live objects lie between the freed ones, which keeps their buckets. */
static NOINLINE void dangle(size_t count)
{
    for (size_t i = 0; i < 2 * count; i++)
        slots[i] = malloc(96); /* at:dangling */
    for (size_t i = 0; i < count; i++)
        free(slots[2 * i]);
}

static NOINLINE void keep_named(size_t count)
{
    for (size_t i = 0; i < count; i++)
        sink = cling_malloc_at ? cling_malloc_at(64, CLING_SITE) : NULL;
}

/* Every kind of object, with frees by other threads than the one that allocated. */
static void *mix(void *seed)
{
    uint64_t state = (uintptr_t)seed;
    for (int i = 0; i < 2 * SLOTS; i++) {
        void **slot = &slots[next_random(&state) % SLOTS];
        size_t size = next_random(&state) % ((size_t)16 << next_random(&state) % 15) + 1;
        void *old = __atomic_exchange_n(slot, NULL, __ATOMIC_ACQ_REL), *object = NULL;
        switch (next_random(&state) % 6) {
        case 0:
            object = realloc(old, size), old = NULL;
            break;
        case 1:
            object = calloc(1, size);
            break;
        case 2:
            object = memalign((size_t)32 << size % 12, size);
            break;
        case 3:
            object = checked_alloc(size);
            break;
        case 4:
            object = checked_alloc(80);
            break;
        default:
            break;
        }
        free(old);
        free(__atomic_exchange_n(slot, object, __ATOMIC_ACQ_REL));
    }
    return NULL;
}

static void mix_on_threads(size_t seed)
{
    pthread_t threads[THREADS];
    mix((void *)seed);
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, mix, (void *)(seed + i + 1));
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *leak(void *unused)
{
    for (;; usleep(1000))
        sink = checked_alloc(1024); /* at:leak */
    return unused;
}

/* Keeps the spans changing, with purges and runs of many lengths. */
static void *churn(void *held)
{
    for (uint64_t state = 1;;) {
        void **slot = (void **)held + next_random(&state) % SLOTS;
        free(*slot);
        *slot = malloc(40 * KIB << next_random(&state) % 4);
    }
    return NULL;
}

/* Objects that stay lie among those that the churn will free. */
static NOINLINE void start_churn(size_t survivors)
{
    for (size_t i = 0; i < SLOTS; i++) {
        slots[i] = malloc(64 * KIB);
        if (i % (SLOTS / survivors) == 0)
            sink = malloc(100 * KIB); /* at:survivors */
    }
    pthread_create(&(pthread_t){0}, NULL, churn, slots);
}

static NOINLINE void spend(size_t size, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(sink = malloc(size));
}

/* A few objects, with a gibibyte of spent addresses after each. */
static NOINLINE void scatter(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sink = malloc(40 * KIB); /* at:scattered */
        spend(256 * MIB, 4);
    }
}

static NOINLINE void fill(size_t mebibytes)
{
    for (size_t i = 0; i < mebibytes * MIB / 128; i++)
        sink = malloc(128); /* at:fill */
}

static void call_plugin(const char *path, size_t then_close)
{
    void *plugin = dlopen(path, RTLD_NOW);
    ((void (*)(void))dlsym(plugin, "plugin_allocate"))();
    if (then_close)
        dlclose(plugin);
}

static void map_as_data(const char *path)
{
    int file = open(path, O_RDONLY);
    sink = mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
}

static void *serve(void *unused);

static void obey(const char *verb, size_t count, const char *word)
{
#define ON(name) if (strcmp(verb, name) == 0)
    ON("records") keep_records(count);
    ON("buffers") keep_buffers(count);
    ON("named") keep_named(count);
    ON("dangle") dangle(count);
    ON("collect") cling_collect();
    ON("mix") mix_on_threads(count);
    ON("leak") pthread_create(&(pthread_t){0}, NULL, leak, NULL);
    ON("churn") start_churn(count);
    ON("spend") spend(strtoul(word, NULL, 0), count);
    ON("scatter") scatter(count);
    ON("fill") fill(count);
    ON("plugin") call_plugin(word, count);
    ON("map") map_as_data(word);
    ON("trim") malloc_trim(0);
    ON("stats") malloc_stats();
    ON("limit") setrlimit(RLIMIT_AS, &(struct rlimit){count * MIB, count * MIB});
    ON("hide") prctl(PR_SET_DUMPABLE, 0);
    ON("exec") execl(word, word, NULL);
    ON("abort") abort();
    ON("hand-over") pthread_create(&(pthread_t){0}, NULL, serve, NULL), pthread_exit(NULL);
}

static void *serve(void *unused)
{
    for (;;) {
        char line[1024] = "", *rest;
        if (write(STDOUT_FILENO, "ready\n", 6) < 0 || read(STDIN_FILENO, line, sizeof line - 1) < 1)
            exit(0);
        const char *verb = strtok_r(line, " \n", &rest);
        const char *count = strtok_r(NULL, " \n", &rest);
        obey(verb, count ? strtoul(count, NULL, 0) : 0, strtok_r(NULL, "\n", &rest));
    }
    return unused;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* where Yama lets only a parent read it */
    serve(NULL);
}
