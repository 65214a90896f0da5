#include <stdlib.h>

#ifndef SIZE
#define SIZE 64
#endif

void work(void)
{
    free(malloc(SIZE));
}
