#include "collect/array.h"

#include "space/meta.h"

#include <string.h>

bool array_reserve(struct array *array, size_t size)
{
    if (size <= array->capacity)
        return true;
    size = max_size(size, 2 * array->capacity);
    char *items = meta_allocate(size);
    if (!items)
        return false;
    if (array->size)
        memcpy(items, array->items, array->size);
    meta_free(array->items);
    array->items = items;
    array->capacity = size;
    return true;
}

void *array_add(struct array *array, size_t size)
{
    if (!array_reserve(array, array->size + size))
        return NULL;
    array->size += size;
    return memset(array->items + array->size - size, 0, size);
}
