/*
 * A preloaded library that counts requests by size and passes them on to glibc. At exit it prints
 * "requests up to 2^N: COUNT" on standard error for each power of two.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *object, size_t size) __asm__("__libc_realloc");

enum { BITS = 64 };

static atomic_ulong requests[BITS + 1];

static void request_count(size_t size)
{
    int power = size <= 1 ? 0 : BITS - __builtin_clzl(size - 1);
    atomic_fetch_add_explicit(&requests[power], 1, memory_order_relaxed);
}

void *malloc(size_t size)
{
    request_count(size);
    return glibc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    request_count(nmemb * size);
    return glibc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    request_count(size);
    return glibc_realloc(ptr, size);
}

static __attribute__((destructor)) void requests_print(void)
{
    for (int power = 0; power <= BITS; power++)
        if (requests[power])
            dprintf(STDERR_FILENO, "requests up to 2^%d: %lu\n", power, requests[power]);
}
