/* What the parts of the trap policy share. */
#pragma once

#include "os/lock.h"
#include "os/vm.h"

/* A window is the memory under one page table, so a dead one can give the table back. */
#define WINDOW_SIZE TABLE_SPAN
#define WINDOW_PAGES (WINDOW_SIZE / SMALL_PAGE)

struct trap_state {
    struct lock lock;
    _Atomic uintptr_t holder; /* of the lock */
    bool has_markers;         /* set at start-up */

    /* Under the lock. */
    size_t mappings;  /* an upper bound on those that windows and sheets have added */
    size_t trapping;  /* objects that were given trapping pages */
    size_t untrapped; /* objects that are only one-time, for want of mappings */
};

extern HIDDEN struct trap_state trap;

/* These pass through while this thread holds the lock for fork. */
static inline void trap_lock(void)
{
    if (LOAD(lock_forker) == thread_identity())
        return;
    lock_acquire(&trap.lock);
    STORE(trap.holder, thread_identity());
}

static inline void trap_unlock(void)
{
    if (LOAD(lock_forker) == thread_identity())
        return;
    STORE(trap.holder, 0);
    lock_release(&trap.lock);
}

/* Whether this many more mappings are within the budget. */
bool trap_can_map(size_t mappings);

/* Counts an object that will not trap, and warns of the first. */
void trap_note_untrapped(void);

static inline size_t pages_for(size_t bytes)
{
    return (bytes + SMALL_PAGE - 1) / SMALL_PAGE;
}
