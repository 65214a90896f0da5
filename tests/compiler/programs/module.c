// A shared library, to be rebuilt and loaded by a program that is not.
#include <stdint.h>
#include <stdlib.h>

char *kept;

// Returns whether a pointer in this library was invalidated.
int module_work(void)
{
    for (int round = 0; round < 1000; round++) {
        kept = malloc(round + 1);
        kept[round] = 1;
        free(kept);
    }
    return (intptr_t)kept < 0;
}
