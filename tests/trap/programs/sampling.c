// How many objects trap under sample=N, and which.
#include "stale.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *count_trapping(void *name)
{
    size_t trapping = 0;
    for (size_t i = 0; i < case_number(0); i++)
        trapping += traps(freed(allocate_at(0, 48)));
    report(name, trapping);
    return NULL;
}

CASE(one_busy_site)
{
    count_trapping("main");
    run_in_thread(count_trapping, "other");
}

// Each worker reports which of its requests was the first to be sampled.
CASE(forked_workers)
{
    warm_site(0, 48);
    for (size_t worker = 0; worker < 8; worker++) {
        int child = fork();
        if (child == 0) {
            size_t request = 0;
            while (!traps(freed(allocate_at(0, 48))))
                request++;
            report((char[]){'w', (char)('0' + worker), '\0'}, request);
            _exit(0);
        }
        wait_for_success(child);
    }
}

CASE(rare_sites_beside_a_busy_one)
{
    size_t sites_seen = 0;
    for (size_t site = 1; site <= 1000; site++) {
        bool seen = false;
        for (size_t i = 0; i < 16; i++) {
            seen |= traps(freed(allocate_at(site, 48)));
            churn(100, 48);
        }
        sites_seen += seen;
    }
    report("sites_seen", sites_seen);
}

// The argument is the number of sites that never free.
CASE(hoard)
{
    size_t before = physical_memory();
    for (size_t i = 0; i < 50000; i++)
        memset(allocate_at(1 + i % case_number(0), 16), 1, 16);
    report("memory", physical_growth_since(before));
    report("others_trap", traps(freed(allocate_at(0, 48))));
}

static char *resized(char *object, size_t size, size_t kept)
{
    char *moved = realloc(object, size);
    CHECK(moved && all_bytes_are(moved, 1, kept));
    return moved;
}

CASE(grow_and_shrink)
{
    for (size_t round = 0; round < 50; round++) {
        char *object = filled(10, 1);
        size_t size = 10;
        for (; size < 300 * KIB; size *= 3) {
            object = resized(object, 3 * size, size);
            memset(object, 1, 3 * size);
        }
        for (; size >= 10; size /= 3)
            object = resized(object, size, size);
        free(object);
    }
}
