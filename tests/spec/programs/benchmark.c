/* A stand-in benchmark. It holds 8 MiB, and says what its surroundings are on standard error. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef OWN_MALLOC
void *glibc_malloc(size_t size) __asm__("__libc_malloc");

void *malloc(size_t size)
{
    return glibc_malloc(size);
}
#endif

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

int main(void)
{
    enum { SIZE = 8 << 20 };
    char *memory = malloc(SIZE);
    if (!memory)
        return 1;
    memset(memory, 1, SIZE);
    (void)fprintf(stderr, "mark=%s options=%s\n", variable("MARK"), variable("CLING_OPTIONS"));
#ifdef FAILS_UNDER_PRELOAD
    if (getenv("LD_PRELOAD"))
        exit(1);
#endif
    puts("done");
    exit(0);
}
