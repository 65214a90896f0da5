/* What the parts of the trap policy share. */
#pragma once

#include "os/lock.h"
#include "os/vm.h"

/* A window is the memory under one page table, so a dead one can give the table back. */
#define WINDOW_SIZE TABLE_SPAN
#define WINDOW_PAGES (WINDOW_SIZE / SMALL_PAGE)

/* The choices of on_trap, in the order of options.def. */
enum { ON_TRAP_CRASH, ON_TRAP_CONTINUE };

struct trap_state {
    struct lock lock;
    _Atomic uintptr_t holder; /* of the lock */
    bool has_markers;         /* set at start-up */

    /* Under the lock. */
    size_t mappings;  /* an upper bound on those that windows and sheets have added */
    size_t trapping;  /* objects that were given trapping pages */
    size_t untrapped; /* objects that are only one-time, for want of mappings */

    /* Under on_trap=continue: freed objects that were accessed, and of those, how many got a report
     * and how many did not. */
    _Atomic size_t stale_objects, stale_reports, stale_repeats;
};

extern HIDDEN struct trap_state trap;

/* These pass through while this thread holds the lock for fork. */
void trap_lock(void);
void trap_unlock(void);

/* For a signal handler. Returns false, without the lock, if it may have interrupted the holder. */
bool trap_lock_in_handler(void);
void trap_unlock_in_handler(void);

/* Whether this many more mappings are within the budget. */
bool trap_can_map(size_t mappings);

/* Counts an object that will not trap, and warns of the first. */
void trap_note_untrapped(void);

static inline bool pages_contain(struct pages pages, const char *address)
{
    return (uintptr_t)address - (uintptr_t)pages.start < pages.size;
}

/* Grown at both ends, to multiples of a unit. */
static inline struct pages pages_rounded(struct pages pages, size_t unit)
{
    uintptr_t start = align_down((uintptr_t)pages.start, unit);
    return (struct pages){(char *)start,
                          align_up((uintptr_t)pages.start + pages.size, unit) - start};
}

static inline size_t pages_for(size_t bytes)
{
    return (bytes + SMALL_PAGE - 1) / SMALL_PAGE;
}
