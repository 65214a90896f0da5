/* Stands between the library and the machine, to play machines that this one is not. Programs that
 * use it are linked with --wrap for system_call, getauxval, machine_has_shadow_stack and
 * clock_milliseconds.
 *
 * On any machine it ends the process if the library gives heap addresses back to the kernel. */
#pragma once

#include "base/compiler.h"

struct kernel {
    uint64_t seed;         /* of getrandom, and so of the heap's address */
    size_t page_size;      /* zero for the real one, here and in the next two */
    unsigned address_bits; /* of the address space */
    size_t commit_limit;   /* writable mappings are counted, MAP_NORESERVE or not */

    /* MAP_FIXED_NOREPLACE is only a hint, and there is no MREMAP_DONTUNMAP, getrandom or recent
     * madvise. */
    bool is_old;
    bool unmaps_first; /* a failing MAP_FIXED or MREMAP_FIXED has unmapped its target */
    bool is_locked;    /* MADV_DONTNEED is refused, as under mlockall */
    bool has_shadow_stack;

    /* Fails this many calls, from the one with this number. The first is 1. */
    size_t fail_from, fail_count;

    /* The clock also moves on by itself, a little at each reading. */
    _Atomic uint32_t milliseconds;

    /* What has happened. */
    _Atomic size_t calls, injected, committed, refused, occupied, purges, moves, failed_moves,
        renewals;
};

/* Set it up before the library starts. */
extern struct kernel kernel;

/* Maps a page of someone else's at or just below an address, unless something is there. */
bool kernel_plant_foreign(void *address);

/* Ends the process if a foreign page has been changed, replaced or purged. */
void kernel_check_foreign(void);
