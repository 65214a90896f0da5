/* Stores that have not reached their objects' logs yet.
 *
 * Most stores go to a location that is soon overwritten, or point to an object that is soon freed,
 * and finding an object's log often misses the cache. So stores wait in a queue. A later store to
 * the same location cancels the earlier, a free takes out those of its own object, and only the
 * rest are ever logged. That is right only while the thread that stores is also the one that frees,
 * so a process with a second thread logs every store at once. */
#pragma once

#include "policy/nullify/location.h"

#include <string.h>
#include <sys/single_threaded.h>

#define RECENT_STORES 8192
#define RECENT_HASH_BITS 13
#define RECENT_CHAIN_BITS 12
#define RECENT_PLACE_BITS 16

/* In a waiting store's pointer: the word was copied, and is a pointer only if the object's log has
 * the location that it came from. Most copies are cancelled before anyone has to look. */
#define RECENT_COPIED (UINT64_C(1) << 63)

struct store {
    uintptr_t location; /* zero in the queue once a free has taken it out */
    uintptr_t pointer;  /* the same, or once it is cancelled */
};

typedef void stores_logger(const struct store *stores, size_t count);

struct recent {
    _Atomic bool is_open; /* closed before start-up, and to a handler that interrupts a change */
    _Atomic bool has_ended;
    uint32_t count;
    uint32_t chained; /* the stores up to this place are in `chains`, and keep their pointers */
    size_t steps;     /* that searches have taken since it was last empty */
    uint64_t overwritten;

    /* Places count from one, since zero ends a list. */
    struct store stores[RECENT_STORES];
    uintptr_t sources[RECENT_STORES + 1]; /* of those with RECENT_COPIED */

    /* Lists by a hash of the location, newest first. A head has the location above the place. */
    uint64_t latest[1 << RECENT_HASH_BITS];
    uint16_t earlier[RECENT_STORES + 1];

    /* Lists by a hash of the pointer's cache line, which frees bring up to date. */
    uint16_t chains[1 << RECENT_CHAIN_BITS], next[RECENT_STORES + 1];
};

extern HIDDEN struct recent recent;

static inline struct store *recent_at(size_t place)
{
    return &recent.stores[place - 1];
}

static inline bool recent_is_open(void)
{
    return LIKELY(__libc_single_threaded) && LIKELY(LOAD(recent.is_open));
}

static inline void recent_set_open(bool is_open)
{
    atomic_signal_fence(memory_order_seq_cst);
    STORE(recent.is_open, is_open);
    atomic_signal_fence(memory_order_seq_cst);
}

static inline size_t recent_hash(uintptr_t location)
{
    size_t word = location / sizeof(void *);
    return (word ^ word >> RECENT_HASH_BITS) % (1 << RECENT_HASH_BITS);
}

/* For the caller that has closed the queue, which has room. Returns the store's place. */
ALWAYS_INLINE size_t recent_put(struct store store)
{
    uint64_t *latest = &recent.latest[recent_hash(store.location)];
    size_t earlier = (uint16_t)*latest;
    /* An atomic store is told of beforehand and may fail, so it must not cancel the real one. */
    uintptr_t held;
    memcpy(&held, (const void *)store.location, sizeof held);
    if (LIKELY(*latest >> RECENT_PLACE_BITS == store.location && held == store.pointer)) {
        if (LIKELY(earlier > recent.chained)) {
            recent_at(earlier)->pointer = store.pointer;
            recent.overwritten++;
            return earlier;
        }
        recent_at(earlier)->pointer = 0;
        earlier = recent.earlier[earlier];
    }
    size_t place = ++recent.count;
    *recent_at(place) = store;
    recent.earlier[place] = (uint16_t)earlier;
    *latest = store.location << RECENT_PLACE_BITS | place;
    return place;
}

/* Each returns false, having done nothing, if the queue is closed or due to be emptied. */
ALWAYS_INLINE bool recent_add(struct store store)
{
    if (!recent_is_open())
        return false;
    recent_set_open(false);
    bool fits = LIKELY(recent.count < RECENT_STORES);
    if (fits)
        recent_put(store);
    recent_set_open(true);
    return fits;
}

bool recent_add_copy(struct store store, uintptr_t from);

/* Empties the queue into `log`. In a process with threads only the first call finds anything. */
void recent_flush(stores_logger *log);

/* For a free: returns true if stores are waiting, unless it does better to empty them into `log`.
 */
bool recent_is_to_be_searched(stores_logger *log);

/* Then takes out the stores of pointers into the object, and invalidates their locations. */
void recent_invalidate(struct invalidation *invalidation);
