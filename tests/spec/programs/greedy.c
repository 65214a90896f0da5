/* An allocator that takes three times what is asked for, so that its memory ratio is known. */
#include <stdlib.h>
#include <string.h>

void *glibc_malloc(size_t size) __asm__("__libc_malloc");

void *malloc(size_t size)
{
    void *object = glibc_malloc(3 * size);
    return object ? memset(object, 1, 3 * size) : NULL;
}
