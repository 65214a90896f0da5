/* What a program asks for by name: allocation at a site, and a scan. */
#include "api/entry.h"
#include "api/start.h"
#include "base/needs.h"
#include "collect/collect.h"

#include <cling.h>
#include <errno.h>

static void *allocate_at(struct request request, const void *name)
{
    return name ? entry_serve_under(SITE_NAMED, probe_see_through((uintptr_t)name), request)
                : entry_serve(&request);
}

EXPORT void *cling_malloc_at(size_t size, const void *site)
{
    return IN_FRAME(allocate_at((struct request){.size = size, .frame = THIS_FRAME}, site));
}

EXPORT void *cling_calloc_at(size_t count, size_t size, const void *site)
{
    struct request request = {
        .size = entry_product(count, size), .frame = THIS_FRAME, .zero = true};
    return IN_FRAME(allocate_at(request, site));
}

EXPORT void *cling_aligned_alloc_at(size_t alignment, size_t size, const void *site)
{
    if (!is_power_of_two(alignment)) {
        errno = EINVAL;
        return NULL;
    }
    struct request request = {.size = size, .alignment = alignment, .frame = THIS_FRAME};
    return IN_FRAME(allocate_at(request, site));
}

EXPORT void *cling_realloc_at(void *pointer, size_t size, const void *site)
{
    if (pointer)
        return IN_FRAME(entry_resize(pointer, size, THIS_FRAME));
    return IN_FRAME(allocate_at((struct request){.size = size, .frame = THIS_FRAME}, site));
}

EXPORT size_t cling_collect(void)
{
    return library_ensure_started() && needs.collector ? collect_now() : 0;
}
