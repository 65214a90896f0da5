// Large objects: where they lie, and what the program does to their mappings.
#include "cases.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, LINE = 64 };

// Large enough for glibc to map by itself, however its threshold has moved.
#define MAPPED (40 * MIB)

static char *page_in(char *object)
{
    return object + MIB - (size_t)object % PAGE;
}

static size_t faults(void)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return (size_t)usage.ru_minflt;
}

// The next three take the object size.
CASE(a_protection_ends_with_its_object)
{
    for (int round = 0; round < 6; round++) {
        char *object = allocate_at(0, case_number(0));
        *page_in(object) = 1;
        CHECK(mprotect(page_in(object), PAGE, round % 2 ? PROT_READ : PROT_NONE) == 0);
        free(object);
    }
}

CASE(a_lock_ends_with_its_object)
{
    for (size_t site = 0; site < 6; site++) {
        char *object = allocate_at(site, case_number(0));
        CHECK(mlock(page_in(object), PAGE) == 0);
        free(object);
        CHECK(status_field("VmLck:") == 0);
    }
}

CASE(being_hidden_from_children_ends_with_its_object)
{
    for (int round = 0; round < 4; round++) {
        char *object = allocate_at(0, case_number(0));
        *page_in(object) = 1;
        int child = fork();
        if (child == 0)
            _exit(*page_in(object) != 1);
        wait_for_success(child);
        CHECK(madvise(page_in(object), PAGE, round % 2 ? MADV_DONTFORK : MADV_WIPEONFORK) == 0);
        free(object);
    }
}

// The lock is made behind the library's back.
CASE(one_locked_page_stops_neither_purging_nor_moving)
{
    char *locked = allocate_at(0, 2 * MIB);
    CHECK(syscall(SYS_mlock, page_in(locked), PAGE) == 0);
    *locked = 1;
    free(locked);
    malloc_trim(0);
    report("locked", status_field("VmLck:"));

    char *buffer = memset(allocate_at(1, MAPPED), 1, MAPPED);
    size_t before = faults();
    buffer = realloc(hide_pointer(buffer), 4 * MAPPED);
    CHECK(buffer && all_bytes_are(buffer, 1, MAPPED));
    report("faults", faults() - before);
    free(buffer);
}

// Whether the mapping that holds an address is marked as wanting no huge pages.
static bool refuses_huge_pages(const char *address)
{
    char line[512];
    bool is_inside = false;
    FILE *maps = fopen("/proc/self/smaps", "r");
    CHECK(maps);
    while (fgets(line, sizeof line, maps) && !(is_inside && strncmp(line, "VmFlags:", 8) == 0)) {
        char *end;
        size_t start = strtoul(line, &end, 16);
        if (*end == '-')
            is_inside = start <= (size_t)address && (size_t)address < strtoul(end + 1, NULL, 16);
    }
    CHECK(fclose(maps) == 0 && is_inside);
    return strstr(line, " nh") != NULL;
}

CASE(ask_for_huge_pages)
{
    if (access("/sys/kernel/mm/transparent_hugepage", F_OK) != 0)
        case_skip("this kernel cannot collapse pages on request");
    for (int round = 0; round < 2; round++) {
        char *small = allocate_at(0, 64 * KIB);
        char *large = memset(allocate_at(1, 8 * MIB), 1, 8 * MIB);
        CHECK(refuses_huge_pages(small) && !refuses_huge_pages(large + 4 * MIB));
        free(small);
        free(large);
        malloc_trim(0);
    }
}

// Takes the object size. Reports the most of 32 arrays that start in one set of the cache.
CASE(count_cache_conflicts)
{
    size_t in_set[PAGE / LINE] = {0};
    size_t most = 0;
    for (int i = 0; i < 32; i++) {
        size_t *count = &in_set[(size_t)allocate_at(0, case_number(0)) % PAGE / LINE];
        most = ++*count > most ? *count : most;
    }
    report("most", most);
}

// Two sites take turns, so the pages of one can serve the other. Each asks for huge pages for most
// of its object, as NumPy does.
CASE(moved_pages_carry_nothing_to_another_site)
{
    char *stale[2] = {0};
    size_t faulted = 0;
    for (size_t turn = 0; turn < 40; turn++) {
        size_t before = faults();
        char *object = allocate_at(turn % 2, 8 * MIB);
        madvise(object + PAGE - (size_t)object % PAGE, 7 * MIB, MADV_HUGEPAGE);
        CHECK(!memchr(object, (int)(2 - turn % 2), 8 * MIB));
        stale[turn % 2] = hide_pointer(memset(object, (int)(1 + turn % 2), 8 * MIB));
        free(object);
        faulted += faults() - before;
        CHECK(turn == 0 || !memchr(stale[1 - turn % 2], (int)(1 + turn % 2), 8 * MIB));
    }
    report("peak", status_field("VmHWM:"));
    report("faults", faulted);
}

// After a few swings, which earn it the right to keep its pages, the program does little.
CASE(shrink_for_good)
{
    static char *objects[1000];
    for (int swing = 0; swing < 3; swing++) {
        for (size_t i = 0; i < COUNT(objects); i++)
            objects[i] = memset(allocate_at(0, 100 * KIB), 1, 100 * KIB);
        for (size_t i = 0; i < COUNT(objects); i++)
            free(objects[i]);
    }
    report("at_once", status_field("VmRSS:"));
    for (int step = 0; step < 600 && status_field("VmRSS:") > 10 * MIB; step++) {
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
        for (int i = 0; i < 100; i++)
            free(allocate_at(1, 64));
    }
    report("later", status_field("VmRSS:"));
}
