/* Clang's -fsanitize=alloc-token: each allocation function again, with a last argument that stands
 * for the type. The token is the root of the site's path, so it splits pools and never joins them.
 *
 * Token 0 is an unknown type. Such a call goes to the plain function, as does any call in a program
 * that has its own. */
#include "api/cxx_runtime.h"
#include "api/entry.h"
#include "api/libc_version.h"
#include "api/replaced.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/auxv.h>

#define DEFINE(type, name, ...)                                                                    \
    EXPORT type __alloc_token_##name(__VA_ARGS__, size_t token);                                   \
    type __alloc_token_##name(__VA_ARGS__, size_t token)

static bool is_plain(size_t token)
{
    return token == 0 || malloc_is_replaced();
}

#define ALLOCATE(...)                                                                              \
    IN_FRAME(                                                                                      \
        entry_serve_under(SITE_TOKEN, token, (struct request){.frame = THIS_FRAME, __VA_ARGS__}))

DEFINE(void *, malloc, size_t size)
{
    return is_plain(token) ? malloc(size) : ALLOCATE(.size = size);
}

DEFINE(void *, calloc, size_t count, size_t size)
{
    if (is_plain(token))
        return calloc(count, size);
    return ALLOCATE(.size = entry_product(count, size), .zero = true);
}

/* An object that exists keeps its site, token and all. */
DEFINE(void *, realloc, void *pointer, size_t size)
{
    return pointer || is_plain(token) ? realloc(pointer, size) : ALLOCATE(.size = size);
}

DEFINE(void *, reallocarray, void *pointer, size_t count, size_t size)
{
    if (pointer || is_plain(token))
        return reallocarray(pointer, count, size);
    return ALLOCATE(.size = entry_product(count, size));
}

DEFINE(int, posix_memalign, void **result, size_t alignment, size_t size)
{
    if (is_plain(token) || !is_power_of_two(alignment) || alignment < sizeof(void *))
        return posix_memalign(result, alignment, size);
    void *object = ALLOCATE(.size = size, .alignment = alignment);
    if (!object)
        return ENOMEM;
    *result = object;
    return 0;
}

DEFINE(void *, memalign, size_t alignment, size_t size)
{
    if (is_plain(token) || alignment > SIZE_MAX / 2 + 1)
        return memalign(alignment, size);
    return ALLOCATE(.size = size, .alignment = power_of_two_above(alignment));
}

DEFINE(void *, aligned_alloc, size_t alignment, size_t size)
{
    if (is_plain(token) || alignment > SIZE_MAX / 2 + 1 || aligned_alloc_refuses(alignment))
        return aligned_alloc(alignment, size);
    return ALLOCATE(.size = size, .alignment = power_of_two_above(alignment));
}

DEFINE(void *, valloc, size_t size)
{
    if (is_plain(token))
        return valloc(size);
    return ALLOCATE(.size = size, .alignment = getauxval(AT_PAGESZ));
}

DEFINE(void *, pvalloc, size_t size)
{
    if (is_plain(token) || size > PTRDIFF_MAX)
        return pvalloc(size);
    size_t page = getauxval(AT_PAGESZ);
    return ALLOCATE(.size = align_up(size, page), .alignment = page);
}

static void *new_object(struct request request, size_t token)
{
    for (;;) {
        void *object = entry_serve_under(SITE_TOKEN, token, request);
        if (object)
            return object;
        cxx_handle_failure(request.frame);
    }
}

#define NEW_REQUEST(aligned_to)                                                                    \
    ((struct request){.size = size, .alignment = (aligned_to), .frame = THIS_FRAME})
#define SPREAD(...) __VA_ARGS__

/* C cannot catch what a new-handler throws, so a nothrow form that fails leaves the rest to the
 * plain operator. */
#define DEFINE_NEW(name, aligned_to, parameters, arguments)                                        \
    void *name parameters;                                                                         \
    void *name##RKSt9nothrow_t(SPREAD parameters, const void *tag);                                \
                                                                                                   \
    DEFINE(void *, name, SPREAD parameters)                                                        \
    {                                                                                              \
        if (token == 0 || operators_are_replaced())                                                \
            return name arguments;                                                                 \
        return IN_FRAME(new_object(NEW_REQUEST(aligned_to), token));                               \
    }                                                                                              \
                                                                                                   \
    DEFINE(void *, name##RKSt9nothrow_t, SPREAD parameters, const void *tag)                       \
    {                                                                                              \
        void *object = NULL;                                                                       \
        if (token != 0 && !operators_are_replaced())                                               \
            object = IN_FRAME(entry_serve_under(SITE_TOKEN, token, NEW_REQUEST(aligned_to)));      \
        return object ? object : name##RKSt9nothrow_t(SPREAD arguments, tag);                      \
    }

DEFINE_NEW(_Znwm, 0, (size_t size), (size))
DEFINE_NEW(_Znam, 0, (size_t size), (size))
DEFINE_NEW(_ZnwmSt11align_val_t, power_of_two_above(alignment), (size_t size, size_t alignment),
           (size, alignment))
DEFINE_NEW(_ZnamSt11align_val_t, power_of_two_above(alignment), (size_t size, size_t alignment),
           (size, alignment))
