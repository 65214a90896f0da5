/* Stores that have not reached their objects' logs yet.
 *
 * Most stores go to a location that is soon overwritten, and finding an object's log often misses
 * the cache. So stores wait in a queue, where a later one to the same location takes the place of
 * the earlier, until their object is freed or the whole queue is logged. That is right only
 * while the thread that stores is also the one that frees, so a process with a second thread logs
 * every store at once. */
#pragma once

#include "policy/nullify/logger.h"

#include <string.h>
#include <sys/single_threaded.h>

#define RECENT_BITS 14
#define RECENT_STORES (1U << RECENT_BITS)

/* A free searches the queue for its own object's stores. Once the searches have cost about this
 * many comparisons, it is cheaper to empty it. */
#define RECENT_SEARCH_MAX 512

struct store {
    uintptr_t location; /* zero in the queue if it has been logged */
    uintptr_t pointer;
};

typedef void stores_logger(const struct store *stores, size_t count);

struct recent {
    _Atomic bool is_open; /* closed before start-up, and to a handler that interrupts a change */
    _Atomic bool has_ended;
    uint32_t count;
    size_t searches; /* since it was last empty */
    uint64_t overwritten;
    uint16_t
        latest[RECENT_STORES]; /* by a hash of the location: a guess at its place in `stores` */
    struct store stores[RECENT_STORES];
};

static inline bool recent_is_open(const struct recent *recent)
{
    return LIKELY(__libc_single_threaded) && LIKELY(LOAD(recent->is_open));
}

static inline void recent_set_open(struct recent *recent, bool is_open)
{
    atomic_signal_fence(memory_order_seq_cst);
    STORE(recent->is_open, is_open);
    atomic_signal_fence(memory_order_seq_cst);
}

static inline size_t recent_hash(uintptr_t location)
{
    size_t word = location / sizeof(void *);
    return (word ^ word >> RECENT_BITS) % RECENT_STORES;
}

/* Returns false, having done nothing, if the queue is closed or full. */
ALWAYS_INLINE bool recent_add(struct recent *recent, struct store store)
{
    if (!recent_is_open(recent))
        return false;
    recent_set_open(recent, false);
    uint16_t *latest = &recent->latest[recent_hash(store.location)];
    struct store *waiting = &recent->stores[*latest];
    uint32_t count = recent->count;
    /* An atomic store is told of beforehand and may fail, so it must not displace the real one. */
    uintptr_t held;
    memcpy(&held, (const void *)store.location, sizeof held);
    bool fits = true;
    if (*latest < count && waiting->location == store.location && LIKELY(held == store.pointer)) {
        waiting->pointer = store.pointer;
        recent->overwritten++;
    } else if ((fits = LIKELY(count < RECENT_STORES))) {
        recent->stores[count] = store;
        recent->count = count + 1;
        *latest = (uint16_t)count;
    }
    recent_set_open(recent, true);
    return fits;
}

/* NULL if no store to a location is waiting. Otherwise the latest, or one that hides it. */
static inline const struct store *recent_find(const struct recent *recent, uintptr_t location)
{
    size_t hash = recent_hash(location), place = recent->latest[hash];
    const struct store *store = &recent->stores[place];
    return place < recent->count && (!store->location || recent_hash(store->location) == hash)
               ? store
               : NULL;
}

/* Empties the queue into `log`. In a process with threads only the first call finds anything. */
ALWAYS_INLINE void recent_flush(struct recent *recent, stores_logger *log)
{
    if (__libc_single_threaded
            ? recent->count == 0
            : LOAD(recent->has_ended) || atomic_exchange(&recent->has_ended, true))
        return;
    recent_set_open(recent, false);
    log(recent->stores, recent->count);
    recent->count = recent->searches = 0;
    recent_set_open(recent, !LOAD(recent->has_ended));
}

/* Hands `log` at least the waiting stores of pointers into an object. */
ALWAYS_INLINE void recent_flush_object(struct recent *recent, struct extent object,
                                       stores_logger *log)
{
    if (!__libc_single_threaded || recent->count == 0 ||
        recent->count * ++recent->searches > RECENT_SEARCH_MAX) {
        recent_flush(recent, log);
        return;
    }
    recent_set_open(recent, false);
    for (struct store *store = recent->stores, *end = store + recent->count; store < end; store++) {
        if (UNLIKELY(extent_contains(object, store->pointer))) {
            log(store, 1);
            store->location = 0;
        }
    }
    recent_set_open(recent, true);
}
