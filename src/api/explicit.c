/* Allocation at a site that the program names. */
#include "api/entry.h"
#include "api/start.h"

#include <cling.h>
#include <errno.h>
#include <string.h>

static void *allocate_at(struct request request, const void *name)
{
    uintptr_t value = probe_see_through((uintptr_t)name);
    if (name && request.size < this_thread.fast_limit && !request.alignment) {
        uint32_t key =
            table_lookup(table_view(&site_table), value, site_key_of(SITE_NAMED, STEP_SLOW));
        if (key & STEP_SLOW)
            key = site_lookup(key, request.frame);
        struct bin *bin = fast_bin(this_thread.heap, key, request.size);
        void *object = bin ? fast_take(this_thread.heap, bin) : NULL;
        if (object)
            return request.zero ? memset(object, 0, request.size) : object;
    }
    if (name && library_ensure_started())
        request.root = site_for_value(SITE_NAMED, value);
    return entry_serve(&request);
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
