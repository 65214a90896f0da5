/* Wrappers that merging.cpp cannot see into, except by link-time optimisation. */
#include <stdlib.h>

struct slice {
    void *start;
    size_t size;
};

void *checked_malloc(size_t size)
{
    void *object = malloc(size);
    if (!object)
        abort();
    return object;
}

struct slice slice_new(size_t size)
{
    return (struct slice){checked_malloc(size), size};
}

void *(*allocator_hook)(size_t size) = malloc;
