/* Frees an object, then frees it again or, given an argument, reads it. */
#include <stdlib.h>

static char *volatile object;

static inline __attribute__((always_inline)) void create(void)
{
    object = malloc(24); /* at:create */
}

int main(int count, char **words)
{
    (void)words;
    create();     /* at:main */
    free(object); /* at:free */
    if (count > 1)
        return *(volatile char *)object; /* at:read */ // NOLINT(clang-analyzer-unix.Malloc)
    free(object);                                      // NOLINT(clang-analyzer-unix.Malloc)
    return 0;
}
