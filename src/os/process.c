#include "os/process.h"

#include "arch/arch.h"
#include "base/bits.h"
#include "os/system.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <unistd.h>

/* Points at argc, which argv and the environment follow. */
extern long *initial_stack __asm__("__libc_stack_end");

const char *process_environment(const char *name)
{
    if (getauxval(AT_SECURE))
        return NULL;
    char **entry = environ ? environ : (char **)(initial_stack + 1 + *initial_stack + 1);
    size_t length = strlen(name);
    for (; *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

long process_id(void)
{
    return SYSTEM_CALL(getpid, 0);
}

uint64_t process_random(void)
{
    /* If the kernel has no randomness yet, the stack's address still has some. A caller that asks
     * again needs another answer. */
    static _Atomic uintptr_t calls;
    uint64_t value = hash_word((uintptr_t)&value + (TALLY(calls, 1) << 24));
    SYSTEM_CALL(getrandom, (long)&value, sizeof value, GRND_NONBLOCK);
    return value;
}

uintptr_t process_address_end(void)
{
    /* The kernel puts these bytes on the first stack, and that at the top. */
    return min_size(power_of_two_above(getauxval(AT_RANDOM)), (size_t)1 << HEAP_ADDRESS_BITS);
}

static struct rlimit limit_of(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM_CALL(prlimit64, 0, resource, 0, (long)&limit);
    return limit;
}

size_t process_limit(int resource)
{
    return limit_of(resource).rlim_cur;
}

void process_run_without_files(void (*action)(void))
{
    struct rlimit usual = limit_of(RLIMIT_NOFILE);
    struct rlimit none = {0, usual.rlim_max};
    bool lowered = __libc_single_threaded && usual.rlim_cur != RLIM_INFINITY &&
                   SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, (long)&none) == 0;
    action();
    if (lowered)
        SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, (long)&usual);
}
