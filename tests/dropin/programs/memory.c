// How much memory, and how many mappings, single-threaded patterns cost.
#include "cases.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

enum { PAGE = 4096 };

// Touches every page of `count` new objects and chains them through their first words.
static void *fill(size_t site, size_t size, size_t count)
{
    void *list = NULL;
    for (size_t i = 0; i < count; i++) {
        char *object = allocate_at(site, size);
        CHECK(object);
        for (size_t offset = 0; offset < size; offset += PAGE)
            object[offset] = 1;
        object[size - 1] = 1;
        *(void **)object = list;
        list = object;
    }
    return list;
}

static void drain(void *list)
{
    while (list) {
        void *next = *(void **)list;
        free(list);
        list = next;
    }
}

// Takes the object size.
CASE(free_500_mb)
{
    drain(fill(0, case_number(0), 500 * MIB / case_number(0)));
    report("freed", status_field("VmRSS:"));
    malloc_trim(0);
    report("trimmed", status_field("VmRSS:"));
}

// Takes the number of rounds.
CASE(reuse_one_buffer)
{
    for (size_t i = 0; i < case_number(0); i++) {
        char *buffer = malloc(MIB);
        CHECK(buffer);
        buffer[0] = buffer[MIB - 1] = 1;
        free(buffer);
    }
}

CASE(twelve_sites_in_turn)
{
    static const size_t sizes[] = {256, 1000, 4000, 100000};
    for (size_t site = 0; site < 12; site++) {
        size_t size = sizes[site % COUNT(sizes)];
        drain(fill(site, size, 56000000 / size));
    }
    malloc_trim(0);
    report("peak", status_field("VmHWM:"));
    report("trimmed", status_field("VmRSS:"));
}

// Takes the final size.
CASE(grow_a_buffer)
{
    size_t limit = case_number(0);
    size_t moved = 0;
    char *buffer = NULL;
    for (size_t size = 0; size < limit; size += PAGE) {
        char *old = buffer;
        CHECK((buffer = realloc(hide_pointer(buffer), size + PAGE)));
        moved += buffer == old ? 0 : size;
        *(size_t *)(buffer + size) = size;
    }
    for (size_t size = 0; size < limit; size += PAGE)
        CHECK(*(size_t *)(buffer + size) == size);
    report("moved", moved);
    report("peak", status_field("VmHWM:"));
}

CASE(calloc_a_gigabyte)
{
    for (int round = 0; round < 4; round++) {
        char *object = calloc(1, GIB);
        CHECK(object);
        for (size_t offset = 0; offset < GIB; offset += 16 * MIB) {
            CHECK(object[offset] == 0);
            object[offset] = 1;
        }
        free(object);
    }
    report("peak", status_field("VmHWM:"));
}

// Takes the object size and count.
CASE(free_every_other_object)
{
    static void *objects[400000];
    size_t size = case_number(0);
    size_t count = case_number(1);
    CHECK(count <= COUNT(objects));
    for (size_t i = 0; i < count; i++)
        CHECK((objects[i] = allocate_at(0, size)));
    for (size_t i = 0; i < count; i += 2)
        free(objects[i]);
    malloc_trim(0);
    report("mappings", mapping_count());
}

static void report_footprint(const char *when)
{
    static const char *const fields[] = {"RssAnon:", "VmPTE:"};
    static const char *const names[] = {"resident", "page_tables"};
    char name[64];
    for (size_t i = 0; i < COUNT(fields); i++) {
        (void)snprintf(name, sizeof name, "%s_%s", names[i], when);
        report(name, status_field(fields[i]));
    }
    (void)snprintf(name, sizeof name, "mappings_%s", when);
    report(name, mapping_count());
}

// Takes the total and the largest object size. The live set is 16 objects, touched at one end.
CASE(pass_through_a_tiny_live_set)
{
    char *live[16] = {0};
    size_t total = case_number(0);
    size_t largest = case_number(1);
    bool is_early = true;
    for (size_t passed = 0, n = 0; passed < total; n++) {
        size_t size = largest >> n % 5 * 3;
        free(live[n % COUNT(live)]);
        CHECK((live[n % COUNT(live)] = allocate_at(n % 5, size)));
        *live[n % COUNT(live)] = 1;
        passed += size;
        if (is_early && passed >= total / 10) {
            report_footprint("early");
            is_early = false;
        }
    }
    report_footprint("late");
}

// Does at once what khugepaged does in time when transparent huge pages are set to "always".
// Like khugepaged, MADV_COLLAPSE leaves alone what is marked MADV_NOHUGEPAGE.
CASE(collapse_sparse_pools)
{
    static char *objects[2000];
    char *control = mmap(NULL, 4 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    control += -(size_t)control % (2 * MIB);
    *control = 1;
    if (madvise(control, 2 * MIB, MADV_COLLAPSE) != 0)
        case_skip("this kernel cannot collapse pages on request");

    for (size_t site = 0; site < COUNT(objects); site++) {
        warm_site(site, 512);
        objects[site] = memset(allocate_at(site, 512), 1, 512);
        drain(fill(site, 64 * KIB, site % 4 == 0));
    }
    malloc_trim(0);
    report("before", status_field("VmRSS:"));
    for (size_t site = 0; site < COUNT(objects); site++)
        madvise(objects[site] - (size_t)objects[site] % (2 * MIB), 2 * MIB, MADV_COLLAPSE);
    report("after", status_field("VmRSS:"));
}

// The next two take a scale, for the tests of linear growth.
CASE(scale_objects)
{
    size_t before = status_field("RssAnon:");
    void *list = fill(0, 64, 20000 * case_number(0));
    report("memory", growth_since(before, "RssAnon:"));
    drain(list);
}

CASE(scale_sites)
{
    size_t before = status_field("RssAnon:");
    for (size_t site = 0; site < 200 * case_number(0); site++)
        fill(site, 256, 32);
    report("memory", growth_since(before, "RssAnon:"));
}
