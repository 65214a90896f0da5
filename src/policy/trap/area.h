/* The addresses of trapping objects, and a directory with one entry for each window of them.
 *
 * They lie far above the blocks of the linear heap. A descriptor for every four pages would cost
 * more than most objects, since each object takes a page. Only area_contains works without the
 * lock. */
#pragma once

#include "policy/trap/state.h"

enum entry_kind {
    ENTRY_NONE,       /* holds no objects */
    ENTRY_LIVE,       /* the value is a struct window */
    ENTRY_DEAD,       /* the value is the site of all its objects */
    ENTRY_DEAD_MIXED, /* the value is an array with the site of each page */
    ENTRY_VACANT,     /* the collector has found no pointer to it; unmapped unless it is sealed */
};

struct entry {
    uintptr_t kind : 3;
    uintptr_t is_sealed : 1;

    /* For the collector. */
    uintptr_t is_large : 1;   /* the budget that it is charged to */
    uintptr_t continues : 1;  /* it was taken together with the window before */
    uintptr_t is_reached : 1; /* a dead one, by the latest scan */

    uintptr_t value : 57;
};

static inline struct window *entry_window(struct entry entry)
{
    return (struct window *)(uintptr_t)entry.value;
}

/* The site of the object that was at an address in a dead window; zero for any other address. */
static inline uint32_t entry_dead_site(struct entry entry, const char *address)
{
    const uint32_t *sites = (const uint32_t *)(uintptr_t)entry.value;
    if (entry.kind == ENTRY_DEAD_MIXED)
        return sites[(uintptr_t)address / SMALL_PAGE % WINDOW_PAGES];
    return entry.kind == ENTRY_DEAD ? (uint32_t)entry.value : 0;
}

/* Returns false if there is no memory. */
bool area_start(void);

bool area_contains(const void *address);

/* Maps whole windows of fresh, private memory; NULL if there is none. */
char *area_take(size_t size, size_t alignment, bool is_large);

/* ENTRY_NONE for any address outside. */
struct entry area_entry(const char *address);

/* Sets the kind, the value and `is_sealed` of windows that have been taken. */
void area_set(char *start, size_t size, struct entry entry);

/* Makes windows fault, and gives back their page tables and mappings. They are given `entry`, which
 * is a dead one. Returns false, having done nothing, if the kernel refuses. */
bool area_seal(char *start, size_t size, struct entry entry);

/* Whether sealing these windows would join them to a sealed neighbour, and so add no mapping. */
bool area_borders_sealed(const char *start, size_t size);

/* The rest is for the collector. */

/* From the first window to the last that has ever been taken. */
struct pages area_taken(void);

/* Where the entry of a window that has been taken is kept. */
struct entry *area_place(const char *address);

/* Lets area_take have dead windows again. Returns false, having done nothing, if the kernel
 * refuses. */
bool area_vacate(struct pages windows);

/* Makes vacant windows stop counting against a limit. */
void area_unmap_vacant(void);
