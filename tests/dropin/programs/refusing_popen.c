// A preloaded library with a popen of its own.
#include <stdio.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
FILE *popen(const char *command, const char *mode)
{
    (void)command, (void)mode;
    return NULL;
}
