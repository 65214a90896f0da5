/* Stores that have not reached their objects' logs yet.
 *
 * Most stores go to a few locations that are soon overwritten, and finding an object's log often
 * misses the cache. So the latest pointer at each location waits here, until another location needs
 * its place or its object is freed. That is right only while the thread that stores is also the one
 * that frees, so a process with a second thread logs every store at once. */
#pragma once

#include "policy/nullify/logger.h"

#include <sys/single_threaded.h>

#define RECENT_BITS 8
#define RECENT_PLACES (1U << RECENT_BITS)

struct store {
    uintptr_t location; /* zero in a place that is free */
    uintptr_t pointer;
};

struct recent {
    _Atomic bool is_open; /* closed before start-up, and to a handler that interrupts a change */
    _Atomic bool has_ended;
    uint64_t overwritten;
    _Alignas(CACHE_LINE) uint16_t tags[RECENT_PLACES]; /* of the pointers, for a quick search */
    struct store places[RECENT_PLACES];
};

/* Objects are aligned to this many bytes, so no two neighbours share a tag. */
#define RECENT_GRAIN 16

static inline uint16_t recent_tag(uintptr_t pointer)
{
    return (uint16_t)(pointer / RECENT_GRAIN);
}

static inline void recent_set_open(struct recent *recent, bool is_open)
{
    atomic_signal_fence(memory_order_seq_cst);
    STORE(recent->is_open, is_open);
    atomic_signal_fence(memory_order_seq_cst);
}

/* Returns the store that must be logged now: this one, an older one, or one with no location. */
ALWAYS_INLINE struct store recent_add(struct recent *recent, struct store store)
{
    if (!__libc_single_threaded || UNLIKELY(!LOAD(recent->is_open)))
        return store;
    /* An atomic store is told of beforehand and may fail, so it must not displace the real one. */
    uintptr_t held;
    __builtin_memcpy(&held, (const void *)store.location, sizeof held);
    if (UNLIKELY(held != store.pointer))
        return store;
    recent_set_open(recent, false);
    size_t word = store.location / sizeof(void *);
    size_t index = (word ^ word >> RECENT_BITS) % RECENT_PLACES;
    struct store old = recent->places[index];
    recent->places[index] = store;
    recent->tags[index] = recent_tag(store.pointer);
    if (LIKELY(old.location == store.location)) {
        recent->overwritten++;
        old.location = 0;
    }
    recent_set_open(recent, true);
    return old;
}

typedef void store_logger(struct store store);

/* Hands `log` the waiting stores of pointers into an object, and perhaps a few others. */
void recent_flush(struct recent *recent, struct extent object, store_logger *log);

/* Hands `log` all of them. In a process with threads only the first call has any. */
void recent_flush_all(struct recent *recent, store_logger *log);
