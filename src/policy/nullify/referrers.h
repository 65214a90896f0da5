/* The locations at which pointers to one object have been stored.
 *
 * An object has one word. That is zero, or a single entry, which is all that most objects need, or
 * it leads to a list of logs, one for each thread that has stored a pointer. A thread writes only
 * to its own log, so it needs neither a lock nor an atomic operation there. A log that is full
 * gives way to a hash table. Nothing is taken out when a location is overwritten: whether it still
 * points into the object is checked when the object is freed. */
#pragma once

#include "policy/nullify/entry.h"
#include "policy/nullify/logger.h"

#include <sys/single_threaded.h>

#define LOG_ENTRIES 5
#define LOG_LOOK_BACK 4
#define REFERRERS_LIST (UINT64_C(1) << 63)

struct referrers {
    _Atomic uint64_t word;
};

/* Open addressing, with zero for a free place. */
struct log_table {
    struct piece piece;
    _Atomic uint32_t capacity; /* the same in each of the piece's lives */
    _Atomic uint32_t room;     /* the entries that may yet be added */
    _Atomic uint64_t entries[];
};

struct log {
    _Atomic(struct log *) next;
    _Atomic(struct log_table *) table; /* whoever takes it out of here recycles it */
    _Atomic uint32_t owner;
    _Atomic uint32_t count;
    _Atomic uint64_t entries[LOG_ENTRIES];
};

_Static_assert(sizeof(struct log) == CACHE_LINE, "see STOCK_LOG");

static inline struct log *referrers_first_log(uint64_t word)
{
    return word & REFERRERS_LIST ? (struct log *)(word & ~REFERRERS_LIST) : NULL;
}

static inline size_t log_table_home(uint64_t entry, size_t capacity)
{
    return ((entry >> ENTRY_PLACES) * UINT64_C(0x9e3779b97f4a7c15) >> 32) * capacity >> 32;
}

static inline bool referrers_replace(struct referrers *referrers, uint64_t old, uint64_t word)
{
    if (!__libc_single_threaded)
        return atomic_compare_exchange_strong(&referrers->word, &old, word);
    STORE(referrers->word, word);
    return true;
}

/* Adds an entry to the one at `place`, if they are of the same span. */
ALWAYS_INLINE bool log_merge(struct logger *logger, _Atomic uint64_t *place, uint64_t entry)
{
    uint64_t found = LOAD(*place);
    if (!entry_same_span(found, entry))
        return false;
    STORE(*place, found | entry);
    logger_count(logger, (found | entry) == found ? COUNT_DUPLICATES : COUNT_LOGGED, 1);
    return true;
}

ALWAYS_INLINE bool log_append(struct logger *logger, struct log *log, uint64_t entry)
{
    uint32_t count = LOAD(log->count);
    for (uint32_t back = 1; back <= LOG_LOOK_BACK && back <= count; back++)
        if (log_merge(logger, &log->entries[count - back], entry))
            return true;
    if (count == LOG_ENTRIES)
        return false;
    STORE(log->entries[count], entry);
    PUBLISH(log->count, count + 1);
    logger_count(logger, COUNT_LOGGED, 1);
    return true;
}

/* The common cases of referrers_add, which call nothing. Returns false if this is none of them. */
ALWAYS_INLINE bool referrers_add_quickly(struct referrers *referrers, struct logger *logger,
                                         uint64_t entry)
{
    uint64_t word = ACQUIRE(referrers->word);
    if (word & REFERRERS_LIST) {
        struct log *log = referrers_first_log(word);
        if (LOAD(log->owner) != logger->id)
            return false;
        struct log_table *table = ACQUIRE(log->table);
        if (!table)
            return log_append(logger, log, entry);
        return log_merge(logger, &table->entries[log_table_home(entry, LOAD(table->capacity))],
                         entry);
    }
    if (word != 0 && !entry_same_span(word, entry))
        return false;
    if ((word | entry) == word) {
        logger_count(logger, COUNT_DUPLICATES, 1);
        return true;
    }
    if (!referrers_replace(referrers, word, word | entry))
        return false;
    logger_count(logger, COUNT_LOGGED, 1);
    return true;
}

static inline void referrers_prefetch(const struct referrers *referrers)
{
    uint64_t word = LOAD(referrers->word);
    __builtin_prefetch(word & REFERRERS_LIST ? (void *)referrers_first_log(word) : referrers);
}

/* Whether any thread has logged the location of an entry that has one. Async-signal-safe. */
bool referrers_contain(const struct referrers *referrers, uint64_t entry);

/* Returns false if there is no memory. Async-signal-safe. */
bool referrers_add(struct referrers *referrers, struct logger *logger, uint64_t entry,
                   struct extent object);

/* Calls `visit` on every entry, and forgets them all. */
void referrers_drain(struct referrers *referrers, struct logger *logger,
                     void (*visit)(uint64_t entry, void *context), void *context);
