#include "stale.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool traps(const void *address)
{
    static _Thread_local int ends[2];
    char byte;
    CHECK(ends[1] || pipe(ends) == 0);
    if (write(ends[1], address, 1) < 0)
        return errno == EFAULT;
    CHECK(read(ends[0], &byte, 1) == 1);
    return false;
}

OPAQUE char *filled(size_t size, int value)
{
    char *object = malloc(size);
    CHECK(object);
    return memset(object, value, size);
}

OPAQUE char *freed(void *object)
{
    char *stale = hide_pointer(object);
    free(object);
    return stale;
}

OPAQUE void read_byte(const char *address)
{
    (void)*(const volatile char *)address;
}

OPAQUE void write_byte(char *address)
{
    *(volatile char *)address = 1;
}

void churn(size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        char *object = malloc(size);
        CHECK(object);
        write_byte(object);
        free(object);
    }
}

char **table_of(size_t count)
{
    void *table = mmap(NULL, count * sizeof(char *), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    CHECK(table != MAP_FAILED);
    return table;
}

size_t physical_memory(void)
{
    // The share of mapped files is left out, since it changes as other processes come and go.
    static const char rollup[] = "/proc/self/smaps_rollup";
    return proc_field(rollup, "Pss_Anon:") + proc_field(rollup, "Pss_Shmem:") +
           status_field("VmPTE:");
}

size_t physical_growth_since(size_t before)
{
    size_t now = physical_memory();
    return now > before ? now - before : 0;
}
