/* A preloaded library that, like a profiler, stands between every caller and the allocator, and
 * puts each object's size in front of it. */
#include <stddef.h>
#include <string.h>

void *next_malloc(size_t size) __asm__("__libc_malloc");
void next_free(void *pointer) __asm__("__libc_free");

enum { HEADER_WORDS = 2 };

static volatile size_t calls;

void *malloc(size_t size)
{
    size_t *header = next_malloc(size + HEADER_WORDS * sizeof *header);
    *header = size;
    return header + HEADER_WORDS;
}

void free(void *pointer)
{
    if (pointer)
        next_free((size_t *)pointer - HEADER_WORDS);
    calls++;
}

void *calloc(size_t count, size_t size)
{
    return memset(malloc(count * size), 0, count * size);
}

void *realloc(void *pointer, size_t size)
{
    void *moved = malloc(size);
    if (pointer) {
        size_t old_size = ((size_t *)pointer)[-HEADER_WORDS];
        memcpy(moved, pointer, old_size < size ? old_size : size);
    }
    free(pointer);
    return moved;
}
