/* usage: micro NAME THREADS STEPS PARAMETER. Prints a checksum. */
#include "micro.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static const struct benchmark {
    const char *name;
    uint64_t (*run)(struct worker *);
} benchmarks[] = {
    {"pair", pair_run},           {"wrapped", wrapped_run}, {"sites", sites_run},
    {"lifetimes", lifetimes_run}, {"remote", remote_run},   {"churn", churn_run},
    {"large", large_run},         {"append", append_run},   {"doubling", doubling_run},
};

struct job {
    const struct benchmark *benchmark;
    struct worker worker;
    pthread_t thread;
    uint64_t checksum;
};

static void *job_run(void *argument)
{
    struct job *job = argument;
    struct worker worker = job->worker; /* off the cache line of the other jobs */
    job->checksum = job->benchmark->run(&worker);
    return NULL;
}

static const struct benchmark *benchmark_find(const char *name)
{
    for (size_t i = 0; i < sizeof benchmarks / sizeof *benchmarks; i++)
        if (strcmp(benchmarks[i].name, name) == 0)
            return &benchmarks[i];
    return NULL;
}

static double nanoseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    const struct benchmark *benchmark = argc == 5 ? benchmark_find(argv[1]) : NULL;
    unsigned workers = benchmark ? (unsigned)strtoul(argv[2], NULL, 10) : 0;
    if (workers < 1 || workers > MAX_WORKERS) {
        (void)fputs("usage: micro NAME THREADS STEPS PARAMETER\n", stderr);
        return 2;
    }
    size_t steps = strtoul(argv[3], NULL, 10);
    size_t parameter = strtoul(argv[4], NULL, 10);

    static struct job jobs[MAX_WORKERS];
    for (unsigned i = 0; i < workers; i++)
        jobs[i] = (struct job){.benchmark = benchmark, .worker = {i, workers, steps, parameter, i}};
    double start = nanoseconds();
    for (unsigned i = 1; i < workers; i++)
        if (pthread_create(&jobs[i].thread, NULL, job_run, &jobs[i]) != 0)
            abort();
    job_run(&jobs[0]);
    uint64_t checksum = jobs[0].checksum;
    for (unsigned i = 1; i < workers; i++) {
        pthread_join(jobs[i].thread, NULL);
        checksum += jobs[i].checksum;
    }
    (void)fprintf(stderr, "metric step %.2f\n", (nanoseconds() - start) / (double)steps);
    printf("%" PRIu64 "\n", checksum);
    return 0;
}
