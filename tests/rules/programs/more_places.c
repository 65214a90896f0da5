/* A library or plugin for places.c. */
#include <stdlib.h>

static void *volatile last;

static __attribute__((noinline)) void make_in_library(void)
{
    last = malloc(80); /* at:library */
}

void places_more(void)
{
    for (int i = 0; i < 230; i++)
        make_in_library();
    last = NULL;
}
