/* Arrays that grow in the meta-heap. They keep their room from scan to scan, since a scan is needed
 * most when no memory is to be had. */
#pragma once

#include "base/bits.h"

struct array {
    char *items;
    size_t size, capacity; /* bytes */
};

/* Makes room for `size` bytes in all. Returns false if there is no memory. */
bool array_reserve(struct array *array, size_t size);

/* Adds zeroed bytes at the end, or returns NULL. Earlier items may move. */
void *array_add(struct array *array, size_t size);

#define ARRAY_FIRST(type, array) ((type *)(array).items)
#define ARRAY_END(type, array) ((type *)((array).items + (array).size))
#define FOR_EACH(type, item, array)                                                                \
    for (__typeof__(type) *(item) = ARRAY_FIRST(type, array); (item) < ARRAY_END(type, array);     \
         (item)++)
