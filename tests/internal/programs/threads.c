#include "exercise.h"

#include "core/free.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#define THREADS_MAX 64
#define MAILBOXES 8
#define PARCEL_ITEMS 200
#define FORKS_PER_ROUND 2
#define CHILD_STEPS 60
#define CHILD_SECONDS 100

struct parcel {
    struct item items[PARCEL_ITEMS];
};

struct worker {
    pthread_t thread;
    size_t rounds; /* that the thread lives for */
    struct workload workload;
};

static const struct plan *plan;
static struct worker workers[THREADS_MAX];
static _Atomic(struct parcel *) mailboxes[MAILBOXES];
static pthread_barrier_t barrier;
static pthread_key_t late_key;

/* Sends off a stretch of items and takes on another thread's. Of those, a part is freed at once,
 * while their owner is likely to be freeing their neighbours. */
static void trade(struct workload *workload)
{
    struct item *items = workload->items + workload_choose(workload, WORKLOAD_ITEMS - PARCEL_ITEMS);
    size_t stride = 1 + workload_choose(workload, 2);
    struct parcel *parcel = calloc(1, sizeof *parcel);
    REQUIRE(parcel, "no memory for a parcel");
    for (size_t i = 0; i < PARCEL_ITEMS; i += stride) {
        parcel->items[i] = items[i];
        items[i].start = NULL;
    }
    parcel = atomic_exchange(&mailboxes[workload_choose(workload, MAILBOXES)], parcel);
    bool keep = workload_choose(workload, 2);
    for (size_t i = 0; parcel && i < PARCEL_ITEMS; i++) {
        item_destroy(&items[i]);
        if (keep)
            items[i] = parcel->items[i];
        else
            item_destroy(&parcel->items[i]);
    }
    free(parcel);
}

static void work(struct workload *workload, size_t steps)
{
    while (steps--) {
        workload_step(workload);
        if (workload_choose(workload, 16) == 0)
            trade(workload);
        if (workload_choose(workload, 8) == 0)
            sched_yield();
    }
}

/* Runs after the library's own destructor, so without a heap. */
static void work_late(void *workload)
{
    work(workload, CHILD_STEPS);
}

static void *worker_main(void *argument)
{
    struct worker *worker = argument;
    pthread_setspecific(late_key, &worker->workload);
    for (size_t round = 1;; round++) {
        work(&worker->workload, plan->steps);
        if (round == worker->rounds)
            return NULL;
        pthread_barrier_wait(&barrier); /* the heap is verified between these */
        pthread_barrier_wait(&barrier);
    }
}

static void *work_in_child(void *workload)
{
    work(workload, CHILD_STEPS);
    return NULL;
}

/* The other threads vanish in mid-operation, so only the model can judge the child. */
static void fork_and_work(struct workload *workload)
{
    int child = fork();
    if (child == 0) {
        alarm(CHILD_SECONDS);
        work(workload, CHILD_STEPS);
        pthread_t thread;
        if (plan->child_threads && pthread_create(&thread, NULL, work_in_child, workload) == 0)
            pthread_join(thread, NULL);
        workload_clear(workload);
        core_trim(0);
        _exit(0);
    }
    REQUIRE(exercise_child_passed(child), "a forked child failed");
}

static size_t live_items(void)
{
    size_t count = 0;
    for (size_t i = 0; i <= plan->threads; i++)
        count += workload_live_items(&workers[i].workload);
    for (size_t i = 0; i < MAILBOXES; i++)
        for (size_t j = 0; mailboxes[i] && j < PARCEL_ITEMS; j++)
            count += mailboxes[i]->items[j].start != NULL;
    return count;
}

/* The main thread is worker 0. Odd workers last for the whole run. Even ones end in every round,
 * while the others go on, and the next thread inherits their objects. */
static void run_round(size_t round)
{
    for (size_t i = 1; i <= plan->threads; i++) {

        if (round == 0 || i % 2 == 0)
            REQUIRE(!pthread_create(&workers[i].thread, NULL, worker_main, &workers[i]),
                    "no thread");
    }
    for (size_t i = 0; i < FORKS_PER_ROUND; i++) {
        work(&workers[0].workload, plan->steps / 4);
        fork_and_work(&workers[0].workload);
    }
    bool is_last = round + 1 == plan->rounds;
    for (size_t i = 1; i <= plan->threads; i++)
        if (is_last || i % 2 == 0)
            pthread_join(workers[i].thread, NULL);
    if (!is_last)
        pthread_barrier_wait(&barrier);
    exercise_expect(live_items());
    if (!is_last)
        pthread_barrier_wait(&barrier);
}

void exercise_threads(const struct plan *given)
{
    plan = given;
    REQUIRE(plan->threads < THREADS_MAX, "too many threads");
    REQUIRE(items_start(plan->options), "the library did not start");
    pthread_key_create(&late_key, work_late);
    pthread_barrier_init(&barrier, NULL, (unsigned)(plan->threads + 1) / 2 + 1);
    for (size_t i = 0; i <= plan->threads; i++) {
        workers[i].workload.seed = plan->seed << 32 | i << 24;
        workers[i].rounds = i % 2 ? plan->rounds : 1;
    }
    for (size_t round = 0; round < plan->rounds; round++)
        run_round(round);

    for (size_t i = 0; i <= plan->threads; i++)
        workload_clear(&workers[i].workload);
    for (size_t i = 0; i < MAILBOXES; i++)
        for (size_t j = 0; mailboxes[i] && j < PARCEL_ITEMS; j++)
            item_destroy(&mailboxes[i]->items[j]);
    core_trim(0);
    exercise_expect(0);
}
