/* glibc's functions for inspecting and tuning malloc. */
#include "api/entry.h"
#include "api/start.h"
#include "api/statistics.h"
#include "core/free.h"
#include "os/log.h"
#include "pool/census.h"
#include "pool/hot_queue.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORT int malloc_trim(size_t keep)
{
    return library_ensure_started() && core_trim(keep);
}

/* Everything counts as the main arena, where programs look first. */
static struct mallinfo2 summary(void)
{
    if (!library_ensure_started())
        return (struct mallinfo2){0};
    struct census census = census_take();
    size_t live = census.small_bytes + census.large_bytes;
    size_t resident = max_size(census.resident_bytes, live);
    return (struct mallinfo2){
        .arena = resident,
        .uordblks = live,
        .fordblks = resident - live,
        .keepcost = hot_queue_bytes(),
    };
}

EXPORT struct mallinfo2 mallinfo2(void)
{
    return summary();
}

EXPORT struct mallinfo mallinfo(void)
{
    struct mallinfo2 wide = summary();
    return (struct mallinfo){
        .arena = (int)min_size(wide.arena, INT_MAX),
        .uordblks = (int)min_size(wide.uordblks, INT_MAX),
        .fordblks = (int)min_size(wide.fordblks, INT_MAX),
        .keepcost = (int)min_size(wide.keepcost, INT_MAX),
    };
}

EXPORT void malloc_stats(void)
{
    statistics_print(log_line_to_stderr);
}

EXPORT int malloc_info(int flags, FILE *stream)
{
    if (flags != 0) {
        errno = EINVAL;
        return EINVAL; /* as glibc does, whatever its manual says */
    }
    struct cling_stats stats = statistics_take();
    size_t spare = stats.resident_bytes - min_size(stats.live_bytes, stats.resident_bytes);
    int written = fprintf(stream,
                          "<malloc version=\"1\">\n"
                          "<total type=\"fast\" count=\"0\" size=\"0\"/>\n"
                          "<total type=\"rest\" count=\"0\" size=\"%zu\"/>\n"
                          "<total type=\"mmap\" count=\"0\" size=\"0\"/>\n"
                          "<system type=\"current\" size=\"%zu\"/>\n"
                          "<aspace type=\"total\" size=\"%zu\"/>\n"
                          "</malloc>\n",
                          spare, (size_t)stats.resident_bytes, (size_t)stats.address_space_bytes);
    return written < 0 ? -1 : 0;
}

/* glibc's parameters tune mechanisms that this heap does not have. Programs check the result. */
EXPORT int mallopt(int parameter, int value)
{
    (void)parameter, (void)value;
    return 1;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
ALIAS(__libc_mallinfo, mallinfo);
ALIAS(__libc_mallopt, mallopt);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
