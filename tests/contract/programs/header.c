// include/cling.h, in a program that is linked with the library.
#include "cases.h"

#include <cling.h>
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OBJECTS = 500, SIZE = 64 };

static struct cling_stats current_stats(void)
{
    struct cling_stats stats;
    cling_get_stats(&stats, sizeof stats);
    return stats;
}

CASE(the_library_has_the_headers_version)
{
    char expected[32];
    (void)snprintf(expected, sizeof expected, "%d.%d.%d", CLING_VERSION_MAJOR, CLING_VERSION_MINOR,
                   CLING_VERSION_PATCH);
    CHECK(strcmp(cling_version(), expected) == 0);
}

CASE(statistics_count_requests_frees_and_live_bytes_exactly)
{
    static void *objects[OBJECTS];
    size_t usable = 0;
    struct cling_stats before = current_stats();
    for (size_t i = 0; i < OBJECTS; i++) {
        objects[i] = allocate_at(i % 2, i < 10 ? 100 * KIB : SIZE);
        usable += malloc_usable_size(objects[i]);
    }
    struct cling_stats during = current_stats();
    CHECK(during.requests == before.requests + OBJECTS);
    CHECK(during.large_requests == before.large_requests + 10);
    CHECK(during.requests == during.small_requests + during.large_requests);
    CHECK(during.live_bytes == before.live_bytes + usable);
    CHECK(during.address_space_bytes >= during.live_bytes && during.metadata_bytes > 0);

    for (size_t i = 0; i < OBJECTS; i++)
        free(objects[i]);
    struct cling_stats after = current_stats();
    CHECK(after.small_frees == before.small_frees + OBJECTS - 10);
    CHECK(after.large_frees == before.large_frees + 10);
    CHECK(after.live_bytes == before.live_bytes);
    CHECK(after.address_space_bytes >= during.address_space_bytes);
}

CASE(statistics_fill_a_shorter_or_longer_struct)
{
    struct {
        struct cling_stats known;
        uint64_t future[4];
    } longer;
    free(malloc(1));
    memset(&longer, 0xff, sizeof longer);
    cling_get_stats(&longer.known, offsetof(struct cling_stats, requests));
    CHECK(longer.known.pools != UINT64_MAX && longer.known.requests == UINT64_MAX);
    cling_get_stats(&longer.known, sizeof longer);
    CHECK(longer.known.requests == current_stats().requests);
    CHECK(all_bytes_are(longer.future, 0, sizeof longer.future));
}

CASE(explicit_sites_keep_the_contract_of_malloc)
{
    for (int i = 0; i < OBJECTS; i++) {
        const void *site = i % 2 ? CLING_SITE : NULL;
        char *zeroed = cling_calloc_at(10, 100, site);
        char *aligned = cling_aligned_alloc_at(512, 100, site);
        char *grown = memset(cling_realloc_at(NULL, 100, site), 1, 100);
        grown = cling_realloc_at(grown, 5000, site);
        CHECK(all_bytes_are(zeroed, 0, 1000) && (size_t)aligned % 512 == 0);
        CHECK(all_bytes_are(grown, 1, 100) && malloc_usable_size(grown) >= 5000);
        free(memset(zeroed, 1, 1000));
        free(aligned);
        CHECK(cling_realloc_at(grown, 0, site) == NULL);
    }
    errno = 0;
    CHECK(!cling_malloc_at(hide_size(SIZE_MAX), CLING_SITE) && errno == ENOMEM);
    errno = 0;
    CHECK(!cling_calloc_at(hide_size(SIZE_MAX), 2, CLING_SITE) && errno == ENOMEM);
}

// A program's own allocator. It stores its result, so the library cannot tell it for a wrapper.
OPAQUE static void allocate_for(const void *site, void **result)
{
    *result = cling_malloc_at(SIZE, site);
}

OPAQUE static void allocate_for_caller(void **result)
{
    *result = cling_malloc_at(SIZE, CLING_CALLER);
}

static void *first[OBJECTS], *second[OBJECTS];

static void free_first(void)
{
    for (size_t i = 0; i < OBJECTS; i++)
        free(first[i]);
}

OPAQUE static void free_first_if(bool is_due)
{
    if (is_due)
        free_first();
}

static size_t overlaps(void)
{
    size_t count = 0;
    for (size_t i = 0; i < OBJECTS; i++)
        for (size_t j = 0; j < OBJECTS; j++)
            count += first[i] == second[j];
    return count;
}

OPAQUE static size_t overlaps_of(const void *first_site, const void *second_site)
{
    // Without a branch, or the compiler copies the call and makes two contexts.
    const void *sites[] = {first_site, second_site};
    void **results[] = {first, second};
    for (size_t n = 0; n < 2 * OBJECTS; n++) {
        size_t i = hide_size(n);
        free_first_if(i == OBJECTS);
        allocate_for(sites[i / OBJECTS], &results[i / OBJECTS][i % OBJECTS]);
    }
    return overlaps();
}

CASE(different_explicit_sites_share_no_memory)
{
    CHECK(overlaps_of(CLING_SITE, CLING_SITE) == 0);
    CHECK(overlaps_of((void *)1, (void *)2) == 0);
    CHECK(overlaps_of((void *)3, (void *)(3 + ((size_t)1 << 63))) == 0);
}

CASE(one_explicit_site_reuses_its_memory)
{
    const void *site = CLING_SITE;
    CHECK(overlaps_of(site, site) > 0);
}

CASE(cling_caller_tells_a_helpers_callers_apart)
{
    for (size_t i = 0; i < OBJECTS; i++)
        allocate_for_caller(&first[i]);
    free_first();
    for (size_t i = 0; i < OBJECTS; i++)
        allocate_for_caller(&second[i]);
    CHECK(overlaps() == 0);
}
