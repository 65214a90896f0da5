/* The allocation functions of C, POSIX and glibc. */
#include "api/entry.h"
#include "api/libc_version.h"
#include "api/replaced.h"
#include "api/start.h"
#include "core/free.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

EXPORT void free_sized(void *pointer, size_t size);
EXPORT void free_aligned_sized(void *pointer, size_t alignment, size_t size);

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORT void *malloc(size_t size)
{
    return entry_allocate(size, MIN_ALIGNMENT, THIS_FRAME);
}

EXPORT void free(void *pointer)
{
    entry_free(pointer);
}

EXPORT void *calloc(size_t count, size_t size)
{
    size = entry_product(count, size);
    void *object = entry_try(size, MIN_ALIGNMENT, THIS_FRAME);
    if (LIKELY(object))
        return memset(object, 0, size);
    return IN_FRAME(entry_allocate_slowly(size, MIN_ALIGNMENT, true, THIS_FRAME));
}

EXPORT void *realloc(void *pointer, size_t size)
{
    if (!pointer)
        return entry_allocate(size, MIN_ALIGNMENT, THIS_FRAME);
    return IN_FRAME(entry_resize(pointer, size, THIS_FRAME));
}

EXPORT void *reallocarray(void *pointer, size_t count, size_t size)
{
    size = entry_product(count, size);
    if (malloc_is_replaced())
        return realloc(pointer, size);
    if (!pointer)
        return entry_allocate(size, MIN_ALIGNMENT, THIS_FRAME);
    return IN_FRAME(entry_resize(pointer, size, THIS_FRAME));
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return EINVAL;
    void *object = entry_allocate(size, alignment, THIS_FRAME);
    if (!object)
        return ENOMEM;
    *result = object;
    return 0;
}

/* Like glibc's, this rounds an odd alignment up. */
EXPORT void *memalign(size_t alignment, size_t size)
{
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    return entry_allocate(size, power_of_two_above(alignment), THIS_FRAME);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    if (alignment > SIZE_MAX / 2 + 1 || aligned_alloc_refuses(alignment)) {
        errno = EINVAL;
        return NULL;
    }
    return entry_allocate(size, power_of_two_above(alignment), THIS_FRAME);
}

EXPORT void *valloc(size_t size)
{
    return IN_FRAME(entry_allocate_slowly(size, getauxval(AT_PAGESZ), false, THIS_FRAME));
}

EXPORT void *pvalloc(size_t size)
{
    size_t page = getauxval(AT_PAGESZ);
    size = size > PTRDIFF_MAX ? size : align_up(size, page);
    return IN_FRAME(entry_allocate_slowly(size, page, false, THIS_FRAME));
}

static bool is_foreign(const void *pointer)
{
    struct object object;
    return !space_contains(pointer) && object_find_custom(pointer, &object) == OBJECT_FOREIGN;
}

EXPORT size_t malloc_usable_size(void *pointer)
{
    size_t size = fast_usable_size(pointer);
    if (LIKELY(size))
        return size;
    /* A program with its own malloc may still call this one, which cannot know. */
    if (!pointer || (malloc_is_replaced() && is_foreign(pointer)))
        return 0;
    library_ensure_started();
    return IN_FRAME(core_usable_size(pointer, THIS_FRAME));
}

/* A wrong size is tolerated, as it is by glibc. */
void free_sized(void *pointer, size_t size)
{
    (void)size;
    free(pointer);
}

void free_aligned_sized(void *pointer, size_t alignment, size_t size)
{
    (void)alignment, (void)size;
    free(pointer);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-redundant-declaration)
ALIAS(cfree, free); /* gone from the headers, but old binaries call it */
ALIAS(__libc_malloc, malloc);
ALIAS(__libc_free, free);
ALIAS(__libc_calloc, calloc);
ALIAS(__libc_realloc, realloc);
ALIAS(__libc_reallocarray, reallocarray);
ALIAS(__libc_memalign, memalign);
ALIAS(__libc_valloc, valloc);
ALIAS(__libc_pvalloc, pvalloc);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-redundant-declaration)

OWN_NAME(own_malloc, malloc);
OWN_NAME(own_free, free);

bool malloc_is_replaced(void)
{
    static _Atomic bool is_known, is_replaced;
    if (!ACQUIRE(is_known)) {
        STORE(is_replaced, IS_REPLACED(malloc, own_malloc) || IS_REPLACED(free, own_free));
        PUBLISH(is_known, true);
    }
    return LOAD(is_replaced);
}
