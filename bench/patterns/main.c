/* usage: patterns NAME SCALE [PLUGIN]. Prints a checksum, and figures on standard error. */
#include "patterns.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

extern const struct pattern *__start_patterns[], *__stop_patterns[];

const char *plugin_path;

static _Atomic uint64_t checksum;
static _Thread_local uint64_t thread_checksum, random_state;

void metric(const char *name, size_t value)
{
    (void)fprintf(stderr, "metric %s %zu\n", name, value);
}

size_t status_bytes(const char *field)
{
    char text[4 * KIB] = "";
    int file = open("/proc/self/status", O_RDONLY);
    if (file < 0 || read(file, text, sizeof text - 1) < 0 || close(file) != 0)
        abort();
    return strtoul((char *)checked(strstr(text, field)) + strlen(field), NULL, 10) * KIB;
}

size_t random_between(size_t least, size_t most)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return least + ((random_state >> 32) * (most - least + 1) >> 32);
}

void *checked(void *object)
{
    if (!object)
        abort();
    return object;
}

void *fill(void *object, size_t size)
{
    return memset(checked(object), (int)(size % 251) + 1, size);
}

void *touch(void *object, size_t size)
{
    for (size_t offset = 0; offset < size; offset += PAGE)
        ((volatile char *)checked(object))[offset] = 1;
    return object;
}

void drop(void *object)
{
    thread_checksum += object ? *(unsigned char *)object : 0;
    free(object);
}

void drop_all(void **objects, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        drop(objects[i]);
        objects[i] = NULL;
    }
}

void **table_new(size_t count)
{
    return (void **)checked(calloc(count, sizeof(void *)));
}

struct job {
    void *(*body)(void *);
    size_t number;
    pthread_t thread;
};

static void *job_run(void *argument)
{
    const struct job *job = argument;
    random_state = job->number;
    job->body((void *)job->number);
    checksum += thread_checksum;
    return NULL;
}

void run_threads(void *(*body)(void *), size_t count)
{
    struct job *jobs = checked(calloc(count, sizeof *jobs));
    for (size_t i = 0; i < count; i++) {
        jobs[i] = (struct job){.body = body, .number = i};
        if (pthread_create(&jobs[i].thread, NULL, job_run, &jobs[i]) != 0)
            abort();
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(jobs[i].thread, NULL);
    free(jobs);
}

int main(int argc, char **argv)
{
    const struct pattern **pattern = __start_patterns;
    while (argc > 2 && pattern < __stop_patterns && strcmp((*pattern)->name, argv[1]) != 0)
        pattern++;
    if (argc < 3 || pattern == __stop_patterns) {
        (void)fputs("usage: patterns NAME SCALE [PLUGIN]\n", stderr);
        return 2;
    }
    plugin_path = argv[3];
    (*pattern)->run(strtoul(argv[2], NULL, 10));

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    metric("faults", (size_t)usage.ru_minflt);
    metric("peak", status_bytes("VmHWM:"));
    metric("left", status_bytes("VmRSS:") + status_bytes("VmPTE:"));
    printf("%" PRIu64 "\n", checksum + thread_checksum);
    return 0;
}
