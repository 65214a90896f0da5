// What policy=once and policy=context promise about addresses and about their own bookkeeping.
#include "cases.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { THREADS = 3, PER_THREAD = 20000, MAX_SPANS = THREADS * PER_THREAD };

static struct span {
    uintptr_t start, end;
} spans[MAX_SPANS];

static int compare_spans(const void *left, const void *right)
{
    uintptr_t a = ((const struct span *)left)->start;
    uintptr_t b = ((const struct span *)right)->start;
    return (a > b) - (a < b);
}

static size_t count_overlaps(size_t count)
{
    size_t overlaps = 0;
    qsort(spans, count, sizeof spans[0], compare_spans);
    for (size_t i = 1; i < count; i++)
        overlaps += spans[i].start < spans[i - 1].end;
    return overlaps;
}

static struct span span_of(void *object)
{
    CHECK(object);
    return (struct span){(uintptr_t)object, (uintptr_t)object + malloc_usable_size(object)};
}

static void *allocate_in_every_way(void *argument)
{
    static void *_Atomic shelf[32];
    struct span *record = argument;
    unsigned seed = (unsigned)(record - spans);
    for (size_t n = 0; n < PER_THREAD; n++) {
        size_t size = 1 + (size_t)rand_r(&seed) % (n % 50 == 0 ? 300 * KIB : 500);
        void *object = n % 4 == 0   ? calloc(1, size)
                       : n % 4 == 1 ? memalign((size_t)16 << n % 11, size)
                       : n % 4 == 2 ? realloc(malloc(size / 2 + 1), size)
                                    : allocate_at(n % 7, size);
        record[n] = span_of(object);
        free(atomic_exchange(&shelf[n % COUNT(shelf)], object));
        if (n % 5000 == 0)
            malloc_trim(0);
    }
    return NULL;
}

CASE(count_reused_addresses)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, allocate_in_every_way, spans + i * PER_THREAD) ==
              0);
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    report("overlaps", count_overlaps(MAX_SPANS));
}

// Takes the object size. Long before the second free, everything around the object is dead.
CASE(free_again_much_later)
{
    size_t size = case_number(0);
    warm_site(0, size);
    void *victim = allocate_at(0, size);
    free(hide_pointer(victim));
    for (size_t n = 0; n < 100000; n++)
        free(allocate_at(0, size));
    for (size_t n = 0; n < 1000; n++)
        free(allocate_at(1, 16 * MIB));
    malloc_trim(0);
    for (size_t n = 0; n < 1000; n++)
        allocate_at(0, size);
    report("address", (uintptr_t)victim);
    free(victim);
}

// Of 128 MiB in objects of 512 bytes, one in each 16K survives.
CASE(leave_one_survivor_per_block)
{
    static void *survivors[8 * KIB];
    size_t before = status_field("RssAnon:");
    for (size_t n = 0; n < 32 * COUNT(survivors); n++) {
        void *object = memset(allocate_at(0, 512), 7, 512);
        if (n % 32 == 0)
            survivors[n / 32] = object;
        else
            free(object);
    }
    report("survivor_pages", COUNT(survivors));
    report("memory", growth_since(before, "RssAnon:"));
    report("mappings", mapping_count());
    for (size_t n = 0; n < COUNT(survivors); n++)
        CHECK(all_bytes_are(survivors[n], 7, 512));
}

// Takes the object size and count. Two sites take turns until the count or a failure.
CASE(outrun_the_budget)
{
    size_t size = case_number(0);
    size_t count = 0;
    void *survivor = memset(malloc(100), 7, 100);
    CHECK(case_number(1) <= MAX_SPANS);
    for (void *object; count < case_number(1); count++) {
        if (!(object = allocate_at(count % 2, size))) {
            CHECK(errno == ENOMEM && !allocate_at(count % 2, size));
            break;
        }
        spans[count] = span_of(object);
        free(object);
    }
    CHECK(all_bytes_are(survivor, 7, 100));
    free(survivor);

    size_t oldest_reused = count;
    size_t crossings = 0;
    for (size_t i = count; i-- > 0;) {
        for (size_t j = 0; j < i; j++) {
            if (spans[i].start < spans[j].end && spans[j].start < spans[i].end) {
                oldest_reused = j < oldest_reused ? j : oldest_reused;
                crossings += i % 2 != j % 2;
            }
        }
    }
    report("served", count);
    report("never_reused", oldest_reused);
    report("crossings", crossings);
}

// A binary tree of calls: every leaf has a call stack of its own.
OPAQUE static size_t branch(size_t depth) // NOLINT(misc-no-recursion)
{
    free(allocate_at(0, 256));
    if (depth == 0)
        return 1;
    size_t left = branch(depth - 1);
    return hide_size(left + branch(depth - 1));
}

OPAQUE static size_t descend(size_t depth) // NOLINT(misc-no-recursion)
{
    warm_site(1, 4 * KIB);
    return depth == 0 ? 0 : hide_size(descend(depth - 1)) + 1;
}

// Takes the depth of the tree and the depth of the chain.
CASE(recurse)
{
    CHECK(branch(case_number(0)) == (size_t)1 << case_number(0));
    CHECK(descend(case_number(1)) == case_number(1));
}

// Takes a size and a count of requests that are never touched, and then the size of other objects.
CASE(reuse_after_huge_requests)
{
    for (size_t i = 0; i < case_number(1); i++)
        free(allocate_at(0, case_number(0)));
    size_t reuses = 0;
    void *last = NULL;
    for (int i = 0; i < 100; i++) {
        void *object = allocate_at(1, case_number(2));
        CHECK(object);
        reuses += object == last;
        free(last = object);
    }
    report("reuses", reuses);
}

// Argument: one object in this many survives. Dead pages move on to such a site.
CASE(one_busy_site)
{
    size_t dirty = 0;
    struct rusage usage;
    for (size_t i = 1; i <= 2 * GIB / 1024; i++) {
        char *object = allocate_at(0, 1024);
        dirty += object[0] || object[1023];
        object[0] = object[1023] = 1;
        if (i % case_number(0))
            free(object);
    }
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    report("dirty", dirty);
    report("faults", (size_t)usage.ru_minflt);
    report("mappings", mapping_count());
}
