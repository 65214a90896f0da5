/* Memory for logs, hash tables and slot tables.
 *
 * A thread may still be logging a pointer while another frees the object and recycles its logs.
 * So a piece keeps its kind for ever and is never unmapped: the late write then adds a location to
 * some other object's log, where it is found to be stale. Only a piece's first word, which no late
 * writer writes, is used while it is in stock.
 *
 * Nothing here waits for a lock, since a signal handler stores pointers too. */
#pragma once

#include "base/compiler.h"

#define STOCK_TABLE_ORDERS 28
#define STOCK_SLOTS_MAX 1024

/* The sizes are one cache line; two, four, eight and so on; and one, two, three and so on. */
enum {
    STOCK_LOG,
    STOCK_TABLE,
    STOCK_SLOTS = STOCK_TABLE + STOCK_TABLE_ORDERS,
    STOCK_KINDS = STOCK_SLOTS + STOCK_SLOTS_MAX * sizeof(uint64_t) / CACHE_LINE + 1,
    STOCK_CACHED_KINDS = STOCK_TABLE + 4,
};

struct piece {
    _Atomic(struct piece *) next;
};

struct shelf {
    struct piece *first;
    size_t count;
};

/* One thread's own. */
struct stock {
    _Atomic bool is_busy; /* shuts out this thread's signal handlers */
    char *fresh;
    size_t fresh_size;
    struct shelf shelves[STOCK_CACHED_KINDS];
};

static inline size_t stock_size(unsigned kind)
{
    return kind < STOCK_SLOTS ? (size_t)CACHE_LINE << kind : CACHE_LINE * (kind - STOCK_SLOTS + 1);
}

/* Returns NULL if there is no memory. Past its first word the piece is zero, or as it was given
 * back. */
void *stock_take(struct stock *stock, unsigned kind);

void stock_give(struct stock *stock, unsigned kind, void *piece);

/* For a caller that has no stock of its own. */
void stock_give_to_all(unsigned kind, void *piece);

/* Call in the child of a fork. A thread that has vanished may have been using a depot. */
void stock_forked(void);

/* The address space taken from the kernel so far. */
size_t stock_bytes(void);
