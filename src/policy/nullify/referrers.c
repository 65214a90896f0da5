#include "policy/nullify/referrers.h"

#include "base/bits.h"
#include "policy/nullify/location.h"

/* A smaller table just grows: to look at its locations would cost more than it could save. */
#define PRUNED_CAPACITY 100

/* A drain prefetches the locations of this many entries. */
#define VISIT_AHEAD 16

static size_t table_capacity(unsigned kind)
{
    return (stock_size(kind) - sizeof(struct log_table)) / sizeof(uint64_t);
}

static unsigned table_kind(struct log_table *table)
{
    size_t size = sizeof(struct log_table) + LOAD(table->capacity) * sizeof(uint64_t);
    return STOCK_LOG + __builtin_ctzll(size / CACHE_LINE);
}

static struct log_table *table_make(struct logger *logger, unsigned kind)
{
    struct log_table *table = kind < STOCK_SLOTS ? stock_take(&logger->stock, kind) : NULL;
    if (!table)
        return NULL;
    size_t capacity = table_capacity(kind);
    for (size_t index = 0; index < capacity; index++)
        STORE(table->entries[index], 0);
    STORE(table->capacity, capacity);
    STORE(table->room, capacity * 3 / 4);
    return table;
}

/* The place that holds the entry's span, or a free one taken for it, or NULL if the table is full.
 * The search is bounded because late writers can fill places without counting them. */
static _Atomic uint64_t *table_place(struct log_table *table, uint64_t entry)
{
    size_t capacity = LOAD(table->capacity), index = log_table_home(entry, capacity);
    for (size_t tries = capacity; tries > 0; tries--) {
        uint64_t found = LOAD(table->entries[index]);
        if (entry_same_span(found, entry))
            return &table->entries[index];
        if (found == 0) {
            uint32_t room = LOAD(table->room);
            if (room == 0)
                return NULL;
            STORE(table->room, room - 1);
            STORE(table->entries[index], entry & ~ENTRY_BITMAP);
            return &table->entries[index];
        }
        index = index + 1 == capacity ? 0 : index + 1;
    }
    return NULL;
}

static void table_copy(struct log_table *table, _Atomic uint64_t *entries, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        uint64_t entry = LOAD(entries[index]);
        _Atomic uint64_t *place = entry_is_empty(entry) ? NULL : table_place(table, entry);
        if (place)
            STORE(*place, LOAD(*place) | entry);
    }
}

/* Drops the locations that have been overwritten, so that the table of a long-lived object follows
 * the pointers that it has, not all that it ever had. Returns the number of entries left. */
static size_t table_prune(struct log_table *table, struct logger *logger, struct extent object)
{
    size_t capacity = LOAD(table->capacity), left = 0;
    for (size_t index = 0; index < capacity; index++) {
        uint64_t kept = LOAD(table->entries[index]);
        for (uint64_t rest = kept; !entry_is_empty(rest);) {
            uintptr_t location = entry_pop(&rest);
            if (location_is_overwritten(location, object)) {
                kept &= ~(entry_of(location) & ENTRY_BITMAP);
                logger_count(logger, COUNT_STALE, 1);
            }
        }
        STORE(table->entries[index], kept);
        left += !entry_is_empty(kept);
    }
    return left;
}

static bool log_make_room(struct log *log, struct logger *logger, struct extent object)
{
    struct log_table *old = ACQUIRE(log->table);
    unsigned kind = STOCK_TABLE;
    if (old) {
        size_t capacity = LOAD(old->capacity);
        bool is_sparse =
            capacity >= PRUNED_CAPACITY && table_prune(old, logger, object) < capacity / 3;
        kind = table_kind(old) + !is_sparse;
    }
    struct log_table *table = table_make(logger, kind);
    if (!table)
        return false;
    if (old) {
        table_copy(table, old->entries, LOAD(old->capacity));
    } else {
        table_copy(table, log->entries, LOG_ENTRIES);
        logger_count(logger, COUNT_TABLES, 1);
    }

    if (!atomic_compare_exchange_strong(&log->table, &old, table))
        stock_give(&logger->stock, kind, table);
    else if (old)
        stock_give(&logger->stock, table_kind(old), old);
    return true;
}

static bool log_add(struct log *log, struct logger *logger, uint64_t entry, struct extent object)
{
    do {
        struct log_table *table = ACQUIRE(log->table);
        _Atomic uint64_t *place = table ? table_place(table, entry) : NULL;
        if (table ? place && log_merge(logger, place, entry) : log_append(logger, log, entry))
            return true;
    } while (log_make_room(log, logger, object));
    return false;
}

/* A new log goes to the front of the list, or takes over the object's single entry. */
static struct log *log_find(struct referrers *referrers, struct logger *logger)
{
    uint64_t word = ACQUIRE(referrers->word);
    struct log *log = referrers_first_log(word);
    for (; log; log = LOAD(log->next))
        if (LOAD(log->owner) == logger->id)
            return log;

    log = stock_take(&logger->stock, STOCK_LOG);
    if (!log)
        return NULL;
    STORE(log->owner, logger->id);
    for (;; word = ACQUIRE(referrers->word)) {
        bool has_entry = word != 0 && !(word & REFERRERS_LIST);
        STORE(log->next, referrers_first_log(word));
        STORE(log->entries[0], has_entry ? word : 0);
        STORE(log->count, has_entry);
        if (referrers_replace(referrers, word, (uintptr_t)log | REFERRERS_LIST))
            return log;
    }
}

bool referrers_add(struct referrers *referrers, struct logger *logger, uint64_t entry,
                   struct extent object)
{
    if (referrers_add_quickly(referrers, logger, entry))
        return true;
    struct log *log = log_find(referrers, logger);
    return log && log_add(log, logger, entry, object);
}

static bool log_contains(struct log *log, uint64_t entry)
{
    struct log_table *table = ACQUIRE(log->table);
    _Atomic uint64_t *entries = table ? table->entries : log->entries;
    size_t count = table ? LOAD(table->capacity) : ACQUIRE(log->count);
    size_t index = table ? log_table_home(entry, count) : 0;
    for (size_t tries = count; tries > 0 && LOAD(entries[index]) != 0; tries--) {
        if (entry_contains(LOAD(entries[index]), entry))
            return true;
        index = index + 1 == count ? 0 : index + 1;
    }
    return false;
}

bool referrers_contain(const struct referrers *referrers, uint64_t entry)
{
    uint64_t word = ACQUIRE(referrers->word);
    for (struct log *log = referrers_first_log(word); log; log = LOAD(log->next))
        if (log_contains(log, entry))
            return true;
    return entry_contains(word, entry);
}

static void visit_all(_Atomic uint64_t *entries, size_t count,
                      void (*visit)(uint64_t entry, void *context), void *context)
{
    for (size_t index = 0; index < min_size(count, VISIT_AHEAD); index++)
        entry_prefetch(LOAD(entries[index]));
    for (size_t index = 0; index < count; index++) {
        if (index + VISIT_AHEAD < count)
            entry_prefetch(LOAD(entries[index + VISIT_AHEAD]));
        uint64_t entry = LOAD(entries[index]);
        if (!entry_is_empty(entry))
            visit(entry, context);
    }
}

void referrers_drain(struct referrers *referrers, struct logger *logger,
                     void (*visit)(uint64_t entry, void *context), void *context)
{
    uint64_t word;
    do {
        word = ACQUIRE(referrers->word);
    } while (word != 0 && !referrers_replace(referrers, word, 0));
    if (word != 0 && !(word & REFERRERS_LIST))
        visit(word, context);

    for (struct log *log = referrers_first_log(word), *next; log; log = next) {
        struct log_table *table = LOAD(log->table) ? atomic_exchange(&log->table, NULL) : NULL;
        if (table) {
            visit_all(table->entries, LOAD(table->capacity), visit, context);
            stock_give(&logger->stock, table_kind(table), table);
        } else {
            visit_all(log->entries, ACQUIRE(log->count), visit, context);
        }
        next = LOAD(log->next);
        stock_give(&logger->stock, STOCK_LOG, log);
    }
}
