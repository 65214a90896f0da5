#include <stdlib.h>

static void *volatile sink;

void plugin_allocate(void)
{
    for (int i = 0; i < 500; i++)
        sink = malloc(2048); /* at:plugin */
}
