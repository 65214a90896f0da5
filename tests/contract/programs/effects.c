// Cases whose output, or whose figures, show what an option or a reporting function does.
#include "cases.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OBJECTS = 1000 };

// At each of N sites: 1000 small objects, of which 400 are freed, and 3 large ones, all freed.
CASE(known_requests)
{
    for (size_t site = 0; site < case_number(0); site++) {
        for (int i = 0; i < OBJECTS; i++) {
            void *object = memset(allocate_at(site, 64), 1, 64);
            if (i % 5 < 2)
                free(object);
        }
        for (int i = 0; i < 3; i++)
            free(allocate_at(site, 100 * KIB));
    }
    report("pid", (size_t)getpid());
}

CASE(fork_and_exit)
{
    free(malloc(1));
    pid_t child = fork();
    if (child == 0)
        return;
    wait_for_success(child);
    report("parent", (size_t)getpid());
    report("child", (size_t)child);
}

CASE(change_directory)
{
    CHECK(chdir(case_argument(0)) == 0);
}

// How many objects of one site land on dead objects of another.
CASE(overlap_of_two_sites)
{
    static void *dead[OBJECTS];
    size_t overlaps = 0;
    for (int i = 0; i < OBJECTS; i++)
        dead[i] = allocate_at(0, 64);
    for (int i = 0; i < OBJECTS; i++)
        free(dead[i]);
    for (int i = 0; i < OBJECTS; i++) {
        void *object = allocate_at(1, 64);
        for (int j = 0; j < OBJECTS; j++)
            overlaps += object == dead[j];
    }
    report("overlaps", overlaps);
}

static void *release(void *object)
{
    free(object);
    return NULL;
}

static void *move(void *object)
{
    return realloc(object, 8 * MIB);
}

// Reads objects of the given size back after they died in the given way.
CASE(contents_after_free)
{
    size_t size = case_number(0);
    size_t zeroed = 0;
    size_t intact = 0;
    for (int i = 0; i < 100; i++) {
        void *object = memset(allocate_at(0, size), 0x5a, size);
        if (strcmp(case_argument(1), "remote") == 0)
            run_in_thread(release, object);
        else if (strcmp(case_argument(1), "realloc") == 0)
            free(move(hide_pointer(object)));
        else
            release(hide_pointer(object));
        zeroed += all_bytes_are(object, 0, size);
        intact += all_bytes_are(object, 0x5a, size);
    }
    report("zeroed", zeroed);
    report("intact", intact);
}

// How much memory stays resident when 64 MiB are freed beside 32 MiB that live on.
CASE(resident_after_partial_free)
{
    static void *objects[96 * KIB];
    for (size_t i = 0; i < COUNT(objects); i++)
        objects[i] = memset(allocate_at(i % 3, KIB), 1, KIB);
    for (size_t i = 0; i < COUNT(objects); i++)
        if (i % 3)
            free(objects[i]);
    report("resident", status_field("VmRSS:"));
}

CASE(print_malloc_stats)
{
    void *object = malloc(MIB);
    malloc_stats();
    free(object);
}

CASE(print_malloc_info)
{
    void *object = malloc(MIB);
    CHECK(malloc_info(0, stdout) == 0);
    free(object);
}
