/* Another allocator as seen from outside: a function with a given name. */
#include <stddef.h>

#ifndef NAME
#define NAME other_malloc
#endif

void *__libc_malloc(size_t size); // NOLINT(bugprone-reserved-identifier)

void *NAME(size_t size)
{
    return __libc_malloc(size);
}
