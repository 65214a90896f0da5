// For cling-cc -fcling=nullify. Its logs name places in memory that has been freed since.
#include "cases.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static OPAQUE void point_from_a_large_object(void *target)
{
    void *volatile *holder = allocate_at(0, 300 * MIB);
    CHECK(holder);
    holder[100 * MIB / sizeof *holder] = target;
    free((void *)holder);
}

static OPAQUE void clear_stack(void)
{
    char used[16 * KIB];
    explicit_bzero(used, sizeof used);
}

CASE(places_in_reclaimed_memory_can_still_be_read)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){512 * MIB, 512 * MIB}) == 0);
    void *target = hide_pointer(malloc(16));
    point_from_a_large_object(target);
    clear_stack();
    CHECK(!allocate_at(1, 511 * MIB)); // which makes the collector give back all that it can
    free(target);
}
