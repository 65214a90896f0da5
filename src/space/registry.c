#include "space/registry.h"

#include "space/meta.h"

void *registry_add(struct registry *registry, size_t record_size)
{
    uint32_t number = LOAD(registry->count);
    if (number == REGISTRY_CAPACITY)
        return NULL;
    unsigned bits = log2_floor(number + (1U << REGISTRY_FIRST_BITS));
    char **chunk = &registry->chunks[bits];
    if (!*chunk)
        *chunk = meta_allocate(record_size << bits);
    if (!*chunk)
        return NULL;
    PUBLISH(registry->count, number + 1);
    return registry_at(registry, number, record_size);
}

void *registry_reach(struct registry *registry, size_t number, size_t record_size)
{
    while (LOAD(registry->count) <= number)
        if (!registry_add(registry, record_size))
            return NULL;
    return registry_at(registry, (uint32_t)number, record_size);
}
