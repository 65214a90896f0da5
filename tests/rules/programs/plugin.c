#include <stdlib.h>
#include <string.h>

void *plugin_make(size_t size)
{
    char *object = malloc(size);
    if (object)
        *object = 0;
    return object;
}
