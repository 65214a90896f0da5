/* usage: pauses nodes|text|arrays MIB THREADS
 * Builds that much live heap, with freed objects all through it, and prints the longest of some
 * scans in microseconds. Nodes and arrays are full of pointers to random nodes. */
#include <cling.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma weak cling_collect
#pragma weak cling_get_stats

enum { NODE_SIZE = 64, ARRAY_SIZE = 1 << 20, SCANS = 5, FREED_ONE_IN = 20 };

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void *checked(void *object)
{
    if (!object)
        abort();
    return object;
}

static void point_at_random(void **words, size_t size, void **nodes, size_t count)
{
    for (size_t i = 0; i < size / sizeof *words; i++)
        words[i] = nodes[(size_t)random() % count];
}

int main(int argc, char **argv)
{
    if (argc != 4 || !cling_collect)
        return 2;
    size_t bytes = strtoul(argv[2], NULL, 10) << 20;
    size_t array_bytes = strcmp(argv[1], "arrays") == 0 ? bytes / 10 * 9 : 0;
    size_t count = (bytes - array_bytes) / (NODE_SIZE + sizeof(void *));
    size_t spare_count = count / FREED_ONE_IN * SCANS;
    void **nodes = checked(calloc(count, sizeof *nodes));
    void **spares = checked(calloc(spare_count, sizeof *spares));
    for (size_t i = 0, kept = 0, spared = 0; kept < count; i++) {
        void *node = memset(checked(malloc(NODE_SIZE)), 'x', NODE_SIZE);
        if (i % (FREED_ONE_IN / SCANS) == 0 && spared < spare_count)
            spares[spared++] = node;
        else
            nodes[kept++] = node;
    }
    for (size_t i = 0; i < count && strcmp(argv[1], "text") != 0; i++)
        point_at_random(nodes[i], NODE_SIZE, nodes, count);
    for (size_t done = 0; done < array_bytes; done += ARRAY_SIZE) {
        void **volatile array = checked(malloc(ARRAY_SIZE));
        point_at_random(array, ARRAY_SIZE, nodes, count);
    }
    for (long i = strtol(argv[3], NULL, 10); i > 0; i--)
        if (pthread_create(&(pthread_t){0}, NULL, idle, NULL) != 0)
            abort();

    for (size_t scan = 0; scan < SCANS; scan++) {
        for (size_t i = scan; i < spare_count; i += SCANS) {
            free(spares[i]);
            spares[i] = NULL;
        }
        cling_collect();
    }
    struct cling_stats stats;
    cling_get_stats(&stats, sizeof stats);
    printf("%llu\n", (unsigned long long)stats.longest_pause_microseconds);
    return stats.failed_scans > 0;
}
