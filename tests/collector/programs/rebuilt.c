// For cling-cc -fcling=nullify. Its logs name places in memory that has been freed since.
#include "cases.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

static OPAQUE void point_from_a_large_object(size_t site, size_t size, void *target)
{
    void *volatile *holder = allocate_at(site, size);
    CHECK(holder);
    for (size_t at = 0; at < size; at += MIB)
        holder[at / sizeof *holder] = target;
    free((void *)holder);
}

// Each phase needs most of the limit, so the earlier ones' addresses have to be reclaimed.
CASE(places_in_reclaimed_memory_can_still_be_read)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){512 * MIB, 512 * MIB}) == 0);
    for (size_t site = 0; site < 6; site++) {
        void *target = hide_pointer(malloc(16));
        point_from_a_large_object(2 * site, 280 * MIB, target);
        point_from_a_large_object(2 * site + 1, 40 * MIB, NULL);
        free(target);
    }
}
