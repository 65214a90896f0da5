/* Built twice, with different TYPE. The two have the same code at the same offsets, but frames of
 * different sizes. */
#include "shape.h"

#ifndef TYPE
#define TYPE 1
#endif

static OUT_OF_LINE void *wrapper(size_t size)
{
    char scratch[256 * TYPE];
    void *object = malloc(size);
    KEEP(scratch);
    return object;
}

/* Makes and frees one object directly, one through the host's wrapper and two through its own. */
void plugin_work(size_t size)
{
    free(claim(malloc(size), size, 10 * TYPE));
    free(claim(xmalloc(size), size, 10 * TYPE + 1));
    free(claim(wrapper(size), size, 10 * TYPE + 2));
    free(claim(wrapper(size), size, 10 * TYPE + 3));
}
