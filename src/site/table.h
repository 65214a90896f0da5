/* A hash table from an address and a 32-bit parent to a 32-bit value. Keys are compared whole.
 *
 * Readers take no lock; the user's lock covers writers. Growing leaves the old entries mapped, so a
 * reader that is overtaken finds at worst an old value, or none. */
#pragma once

#include "base/bits.h"

struct table_entry {
    _Atomic uintptr_t address;
    _Atomic uint64_t
        link; /* the parent above the value; zero if the entry is empty. Written last */
};

struct table {
    /* The entries are replaced first and the mask second, and read in the other order. Both
     * orders keep a reader inside its entries. */
    _Atomic size_t mask; /* of byte offsets */
    _Atomic(const char *) entries;
    _Atomic size_t newest_mask; /* replaced before either */
    size_t count;
};

/* A reader with an old mask may go past it: a search runs on to an empty entry, without wrapping,
 * and the last of these spare entries always is one. */
#define TABLE_SPARE 64

extern HIDDEN const struct table_entry table_no_entries[1];

#define TABLE_EMPTY {.entries = (const char *)table_no_entries}

/* A table as it was at one moment, for several lookups. */
struct table_view {
    size_t mask;
    const char *entries;
};

ALWAYS_INLINE struct table_view table_view(const struct table *table)
{
    size_t mask = ACQUIRE(table->mask);
    return (struct table_view){mask, ACQUIRE(table->entries)};
}

/* The offset at which the search for a key starts. */
ALWAYS_INLINE size_t table_home(struct table_view view, uintptr_t address, uint32_t parent)
{
    return (address + ((uintptr_t)parent << 24)) * GOLDEN_RATIO >> 36 & view.mask;
}

ALWAYS_INLINE struct table_entry *table_entry_at(struct table_view view, size_t offset)
{
    return (struct table_entry *)(view.entries + offset);
}

/* Reads an entry's link, and returns whether the entry has this key. */
ALWAYS_INLINE bool table_entry_is(const struct table_entry *entry, uintptr_t address, size_t parent,
                                  uint64_t *link)
{
    *link = ACQUIRE(entry->link);
    return LIKELY(*link >> 32 == parent) && LIKELY(LOAD(entry->address) == address);
}

/* The value, or zero. `parent` is not zero. */
ALWAYS_INLINE uint32_t table_lookup(struct table_view view, uintptr_t address, uint32_t parent)
{
    uint64_t link;
    const struct table_entry *entry = table_entry_at(view, table_home(view, address, parent));
    while (!table_entry_is(entry, address, parent, &link) && link)
        entry++;
    return (uint32_t)link;
}

/* Whether a miss in `view` was a true one. */
static inline bool table_view_is_current(const struct table *table, struct table_view view)
{
    return ACQUIRE(table->newest_mask) == view.mask;
}

/* Adds a key or changes its value; zero forgets the key. Only adding can fail. */
bool table_set(struct table *table, uintptr_t address, uint32_t parent, uint32_t value);
