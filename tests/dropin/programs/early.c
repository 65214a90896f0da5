// A library that, linked with -z initfirst and loaded last, runs before every other constructor,
// libcling's included. `PROGRAM first_call NAME` makes NAME the first call into the allocator.
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define ENTRY(name, succeeds)                                                                      \
    if (strcmp(entry, #name) == 0)                                                                 \
    return succeeds

// operator new(size_t) and operator delete(void *).
void *_Znwm(size_t size);
void _ZdlPv(void *object);

int early_call_succeeded;
int early_fork_handler_calls;
void *early_object;

static int call(const char *entry)
{
    void *volatile null = NULL;
    ENTRY(malloc, (early_object = malloc(100)) != NULL);
    ENTRY(malloc_large, (early_object = malloc(1 << 20)) != NULL);
    ENTRY(calloc, (early_object = calloc(10, 10)) != NULL);
    ENTRY(realloc, (early_object = realloc(null, 100)) != NULL);
    ENTRY(reallocarray, (early_object = reallocarray(null, 10, 10)) != NULL);
    ENTRY(posix_memalign, posix_memalign(&early_object, 64, 100) == 0);
    ENTRY(aligned_alloc, (early_object = aligned_alloc(64, 128)) != NULL);
    ENTRY(memalign, (early_object = memalign(64, 100)) != NULL);
    ENTRY(valloc, (early_object = valloc(100)) != NULL);
    ENTRY(pvalloc, (early_object = pvalloc(100)) != NULL);
    ENTRY(new, (early_object = _Znwm(100)) != NULL);
    ENTRY(delete, (_ZdlPv(null), 1));
    ENTRY(free, (free(null), 1));
    ENTRY(malloc_usable_size, malloc_usable_size(null) == 0);
    ENTRY(malloc_trim, malloc_trim(0) >= 0);
    ENTRY(mallinfo2, mallinfo2().hblkhd == 0);
    ENTRY(mallopt, mallopt(M_ARENA_MAX, 1) == 1);
    if (strcmp(entry, "many") != 0)
        return 0;
    for (size_t size = 100; size < 100000; size += 100)
        early_object = (free(early_object), malloc(size));
    return early_object != NULL;
}

static void allocate_in_fork_handler(void)
{
    for (size_t size = 100; size < 1000000; size *= 3)
        free(malloc(size));
    early_fork_handler_calls++;
}

__attribute__((constructor)) static void start(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "first_call") == 0)
        early_call_succeeded = call(argv[2]);
    // Registered before the allocator's own handlers, these run while it is locked for the fork.
    pthread_atfork(allocate_in_fork_handler, allocate_in_fork_handler, allocate_in_fork_handler);
}
