/* A plugin with sixteen sites, which frees all that it allocates. */
#include <stdlib.h>

enum { COUNT = 80 };

void plugin_run(void);

#define USE_SITE(size)                                                                             \
    for (size_t i = 0; i < COUNT; i++)                                                             \
        if (!(objects[i] = calloc(1, size)))                                                       \
            abort();                                                                               \
    for (size_t i = 0; i < COUNT; i++)                                                             \
        free(objects[i]);
#define USE_4_SITES(size)                                                                          \
    USE_SITE(size) USE_SITE((size) + 8) USE_SITE((size) + 40) USE_SITE((size) + 99)

void plugin_run(void) // NOLINT(readability-function-cognitive-complexity)
{
    void *volatile objects[COUNT];
    USE_4_SITES(16) USE_4_SITES(100) USE_4_SITES(200) USE_4_SITES(400)
}
