/* libcling's extensions to malloc. A program needs none of them to be protected. */
#ifndef CLING_H
#define CLING_H

#include <stddef.h>
#include <stdint.h>

#define CLING_VERSION_MAJOR 1
#define CLING_VERSION_MINOR 1
#define CLING_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the loaded library, as "MAJOR.MINOR.PATCH". */
const char *cling_version(void);

/* Later releases only append fields. */
struct cling_stats {
    uint64_t sites;               /* plain_sites + unwound_sites */
    uint64_t plain_sites;         /* direct callers of malloc that are not wrappers */
    uint64_t wrappers;            /* calls that were seen through */
    uint64_t unwound_sites;       /* sites that lie above at least one wrapper */
    uint64_t sites_over_limit;    /* requests that got one-time memory because of site_limit */
    uint64_t pools;               /* pools made so far */
    uint64_t requests;            /* small_requests + large_requests */
    uint64_t small_requests;      /* objects of up to 32 KiB handed out */
    uint64_t large_requests;      /* larger objects handed out */
    uint64_t small_frees;         /* small objects freed */
    uint64_t large_frees;         /* large objects freed */
    uint64_t live_bytes;          /* usable bytes of live objects */
    uint64_t resident_bytes;      /* heap pages handed out and not purged since, hot ones too */
    uint64_t hot_bytes;           /* empty memory that waits in the hot queue */
    uint64_t address_space_bytes; /* heap addresses used so far; never falls */
    uint64_t metadata_bytes;      /* descriptors and tables */
    uint64_t probes; /* stubs used, of 8,192; after the last, new callers count as wrappers */

    /* These are zero without collect=1. */
    uint64_t scans;                      /* that were complete */
    uint64_t failed_scans;               /* which reclaim nothing */
    uint64_t pause_microseconds;         /* of all scans together */
    uint64_t longest_pause_microseconds; /* of one */
    uint64_t reclaimed_bytes;            /* by all scans together */
    uint64_t dangling_bytes;             /* freed, and pointed to at the latest scan */
};

/* Fills the first `size` bytes of `stats`; pass sizeof *stats. Fields that the loaded library
 * does not know are zero. The figures are exact while no other thread allocates. */
void cling_get_stats(struct cling_stats *stats, size_t size);

/* Under collect=1, scans for pointers now, and returns the bytes of freed memory that have become
 * usable again. Other threads stand still meanwhile. Without that option it returns zero. */
size_t cling_collect(void);

/* Allocation with an explicit site, for a program's own allocator or wrapper. A site is any
 * address that stands for one type: objects share memory only if their sites are equal. The
 * address is never read. With NULL the site is found as it is for malloc. Release with free. */
void *cling_malloc_at(size_t size, const void *site);
void *cling_calloc_at(size_t count, size_t size, const void *site);
void *cling_aligned_alloc_at(size_t alignment, size_t size, const void *site);

/* `site` applies if `pointer` is NULL. An object that exists keeps its own. */
void *cling_realloc_at(void *pointer, size_t size, const void *site);

/* A site for this place in the source. */
#define CLING_SITE                                                                                 \
    (__extension__({                                                                               \
        static char cling_site_;                                                                   \
        (const void *)&cling_site_;                                                                \
    }))

/* A site for the caller of the enclosing function, which must not be inlined. */
#define CLING_CALLER ((const void *)__builtin_return_address(0))

#ifdef __cplusplus
}
#endif

#endif
