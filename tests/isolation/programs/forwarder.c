/* A preloaded library that, like a profiler, stands between every caller and the allocator. */
#include <stddef.h>

void *next_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void next_free(void *pointer) __asm__("__libc_free");

static volatile size_t calls;

void *calloc(size_t count, size_t size)
{
    void *object = next_calloc(count, size);
    calls++;
    return object;
}

void free(void *pointer)
{
    next_free(pointer);
    calls++;
}
