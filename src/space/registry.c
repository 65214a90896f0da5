#include "space/registry.h"

#include "space/meta.h"

void *registry_add(struct registry *registry, size_t record_size)
{
    uint32_t number = LOAD(registry->count);
    if (number == REGISTRY_CAPACITY)
        return NULL;
    char **chunk = &registry->chunks[number / REGISTRY_CHUNK];
    if (!*chunk)
        *chunk = meta_allocate(REGISTRY_CHUNK * record_size);
    if (!*chunk)
        return NULL;
    PUBLISH(registry->count, number + 1);
    return registry_at(registry, number, record_size);
}
