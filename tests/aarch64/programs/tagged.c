// The processor ignores the top byte of an address, so a pointer with a tag there still works.
#include "cases.h"

#include <cling.h>
#include <stdint.h>
#include <stdlib.h>

enum { OBJECTS = 1000, SIZE = 48 };

static char *volatile pointers[OBJECTS];

CASE(keep_tagged_pointers_to_freed_objects)
{
    for (size_t i = 0; i < OBJECTS; i++) {
        char *object = allocate_at(0, SIZE);
        pointers[i] = (char *)((uintptr_t)object | (i % 255 + 1) << 56);
        *pointers[i] = 1;
        CHECK(*object == 1);
    }
    for (size_t i = 0; i < OBJECTS; i++)
        free((void *)((uintptr_t)pointers[i] << 8 >> 8));
    cling_collect();
    struct cling_stats stats;
    cling_get_stats(&stats, sizeof stats);
    report("objects", stats.dangling_bytes / SIZE);
}
