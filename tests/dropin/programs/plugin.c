// A library whose objects cross to and from its host.
#include <stdlib.h>

void plugin_allocate(void **object)
{
    *object = malloc(100);
}

void plugin_free(void *object)
{
    free(object);
}
