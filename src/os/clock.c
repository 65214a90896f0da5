#include "os/clock.h"

#include "os/symbol.h"
#include "os/system.h"

#include <time.h>

typedef int clock_function(clockid_t clock, struct timespec *time);

uint32_t clock_milliseconds(void)
{
    /* libc's own: one that is preloaded, as libfaketime's is, may allocate. */
    static _Atomic(clock_function *) read_clock;
    struct module libc;
    if (UNLIKELY(!LOAD(read_clock)) && module_find_libc(&libc))
        STORE(read_clock, (clock_function *)symbol_find(&libc, "clock_gettime"));
    struct timespec now = {0};
    if (LOAD(read_clock))
        LOAD(read_clock)(CLOCK_MONOTONIC_COARSE, &now);
    return (uint32_t)now.tv_sec * 1000 + (uint32_t)now.tv_nsec / 1000000;
}

uint64_t clock_microseconds(void)
{
    struct timespec now = {0};
    SYSTEM_CALL(clock_gettime, CLOCK_MONOTONIC, (long)&now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}
