#include "exercise.h"

#include "core/free.h"

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <time.h>

#define THREADS_MAX 64
#define SITE (STACK_SITES + 1)

/* A few buckets of 17 slots, which is the fewest with which one can be crowded but not full. */
#define SIZE 960
#define CELLS 64

#define TRIM_INTERVAL 16
#define INTERRUPT_MICROSECONDS 200

static const struct plan *plan;
static struct workload choosers[THREADS_MAX];
static _Atomic(struct item *) cells[CELLS];

/* Stops a thread at an arbitrary instruction, far more often than the scheduler would. */
static void doze(int signal)
{
    (void)signal;
    nanosleep(&(struct timespec){.tv_nsec = 1}, NULL);
}

static void mask_interrupts(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    pthread_sigmask(how, &set, NULL);
}

static void replace(size_t cell, bool fill)
{
    struct item *item = fill ? malloc(sizeof *item) : NULL;
    if (item)
        item_create(item, (struct wish){.site = SITE, .size = SIZE});
    item = atomic_exchange(&cells[cell], item);
    if (item)
        item_destroy(item);
    free(item);
}

/* Parks and wakes a small block, a bucket and a range, which other threads try to take away. */
static void use_briefly(struct workload *chooser)
{
    static const size_t sizes[] = {64, 2000, 40000};
    for (size_t left = workload_choose(chooser, 8); left > 0; left--) {
        struct item item;
        item_create(&item, (struct wish){.site = SITE + 1, .size = sizes[left % COUNT_OF(sizes)]});
        item_destroy(&item);
    }
}

/* Fills and empties stretches of the cells, so that buckets keep changing hands. */
static void *contend(void *chooser)
{
    mask_interrupts(SIG_UNBLOCK);
    for (size_t step = 0; step < plan->steps;) {
        size_t cell = workload_choose(chooser, CELLS);
        bool fill = workload_choose(chooser, 2);
        for (size_t left = workload_choose(chooser, CELLS); left--; step++)
            replace(cell++ % CELLS, fill);
        use_briefly(chooser);
        if (workload_choose(chooser, TRIM_INTERVAL) == 0)
            core_trim(SIZE_MAX);
    }
    return NULL;
}

void exercise_contention(const struct plan *given)
{
    plan = given;
    REQUIRE(plan->threads <= THREADS_MAX, "too many threads");
    REQUIRE(items_start(plan->options), "the library did not start");
    mask_interrupts(SIG_BLOCK);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = doze, .sa_flags = SA_RESTART}, NULL);
    struct timeval interval = {.tv_usec = INTERRUPT_MICROSECONDS};
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);

    for (size_t round = 0; round < plan->rounds; round++) {
        pthread_t threads[THREADS_MAX];
        for (size_t i = 0; i < plan->threads; i++) {
            choosers[i].seed = plan->seed << 32 | i << 24 | round << 16;
            REQUIRE(!pthread_create(&threads[i], NULL, contend, &choosers[i]), "no thread");
        }
        for (size_t i = 0; i < plan->threads; i++)
            pthread_join(threads[i], NULL);
        size_t live = 0;
        for (size_t cell = 0; cell < CELLS; cell++)
            live += cells[cell] != NULL;
        exercise_expect(live);
    }
    for (size_t cell = 0; cell < CELLS; cell++)
        replace(cell, false);
    exercise_expect(0);
}
