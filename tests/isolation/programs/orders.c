/* usage: PROGRAM SHAPE ORDER:SIZE...
 * Makes and destroys a shape's two types in the given orders, and prints the ledger of each. Every
 * case runs in a child of its own, so that it begins with its sites' very first allocation. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ledger.h"
#include "shape.h"

enum { MAX_BATCH = 256, THREADS = 3 };

static const struct shape *shape;
static size_t size;
static int batch; /* Enough objects to take a site well past its one-time memory. */

/* Every order allocates here, so the call stack above a constructor says nothing about the type. */
static OUT_OF_LINE void *make(int type)
{
    void *object = shape->make[type](size, type);
    *(volatile char *)object = (char)type;
    return object;
}

static OUT_OF_LINE void make_then_destroy(int type, int count)
{
    void *objects[MAX_BATCH];
    for (volatile int i = 0; i < count; i++)
        objects[i] = make(type);
    for (int i = 0; i < count; i++)
        shape->destroy(objects[i]);
}

static void alternating(void)
{
    for (volatile int i = 0; i < 3 * batch; i++)
        make_then_destroy(i % 2, 1);
}

static void growing_batches(void)
{
    for (volatile int i = 0; 1 << (i / 4) <= batch / 2; i++)
        make_then_destroy(i % 2, 1 << (i / 4));
}

/* The second type first appears when the first has long been warm. */
static void latecomer(void)
{
    for (volatile int i = 0; i < 6; i++)
        make_then_destroy(i == 3 || i == 4, batch);
}

static void shuffled(void)
{
    void *live[16] = {0};
    unsigned seed = 1;
    for (int i = 0; i < 4 * batch; i++) {
        void **slot = &live[rand_r(&seed) % 16];
        if (*slot)
            shape->destroy(*slot);
        *slot = make(rand_r(&seed) % 2);
    }
}

static void *race(void *barrier)
{
    pthread_barrier_wait(barrier);
    alternating();
    return NULL;
}

/* Several threads meet the new wrapper at once. */
static void racing_threads(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, race, &barrier))
            abort();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *take_turn(void *type)
{
    for (volatile int i = 0; i < 3; i++)
        make_then_destroy(*(int *)type, batch / 2);
    return NULL;
}

/* Each type has a thread to itself, which ends before the next one starts. */
static void successive_threads(void)
{
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        int type = i % 2;
        if (pthread_create(&thread, NULL, take_turn, &type))
            abort();
        pthread_join(thread, NULL);
    }
}

static const struct {
    const char *name;
    void (*run)(void);
} orders[] = {
    {"alternating", alternating}, {"batches", growing_batches}, {"latecomer", latecomer},
    {"shuffled", shuffled},       {"racing", racing_threads},   {"successive", successive_threads},
};

static int run_case(const char *label)
{
    char order[32];
    if (sscanf(label, "%31[a-z]:%zu", order, &size) != 2)
        order[0] = '\0';
    batch = size <= 256 ? MAX_BATCH : size <= 4096 ? 64 : 16;
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        if (strcmp(orders[i].name, order) != 0)
            continue;
        if (shape->prepare)
            shape->prepare();
        orders[i].run();
        ledger_report(label);
        return 0;
    }
    fprintf(stderr, "'%s' is not ORDER:SIZE\n", label);
    return 2;
}

int main(int argc, char **argv)
{
    shape = shape_find(argc > 1 ? argv[1] : "");
    for (int i = 2; i < argc; i++) {
        int status = -1;
        pid_t child = fork();
        if (child == 0)
            _exit(run_case(argv[i]));
        if (child < 0 || waitpid(child, &status, 0) != child || status != 0) {
            fprintf(stderr, "%s ended with wait status %#x\n", argv[i], status);
            return 1;
        }
    }
    return 0;
}
