#include "shape.h"

#include <stdio.h>
#include <string.h>

extern const struct shape *__start_shapes[], *__stop_shapes[];

OUT_OF_LINE void *xmalloc(size_t size)
{
    return checked(malloc(size));
}

const struct shape *shape_find(const char *name)
{
    for (const struct shape **shape = __start_shapes; shape < __stop_shapes; shape++)
        if (strcmp((*shape)->name, name) == 0)
            return *shape;
    fprintf(stderr, "no shape is called '%s'\n", name);
    exit(2);
}
