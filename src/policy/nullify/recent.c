#include "policy/nullify/recent.h"

#include "os/describe.h"
#include "policy/nullify/slots.h"

/* What it costs to empty the queue, in steps of a search. Searches may take as many. */
#define FLUSH_STEPS 4096
#define FLUSH_STEPS_PER_STORE 16

SPARSE struct recent recent;

DESCRIBE(VARIABLE("recent", recent))

static bool is_worth_searching(void)
{
    return recent.steps <= FLUSH_STEPS + (size_t)FLUSH_STEPS_PER_STORE * recent.count;
}

static uintptr_t pointer_at(size_t place)
{
    return recent_at(place)->pointer & ~RECENT_COPIED;
}

/* Logs do not change while a copy waits, so this is as true as it was at the time. */
static bool holds_pointer(size_t place)
{
    uintptr_t pointer = recent_at(place)->pointer;
    return !(pointer & RECENT_COPIED) ||
           slots_have_logged(recent.sources[place], pointer ^ RECENT_COPIED);
}

static bool is_same_object(uintptr_t pointer, uintptr_t other)
{
    return pointer == other ||
           (other && extent_contains(slots_extent(slots_head(pointer), pointer), other));
}

/* Whether a store is waiting that put a pointer into the same object at the location. */
static bool is_waiting(uintptr_t location, uintptr_t pointer)
{
    for (size_t place = (uint16_t)recent.latest[recent_hash(location)]; place;
         place = recent.earlier[place], recent.steps++)
        if (recent_at(place)->location == location && is_same_object(pointer, pointer_at(place)) &&
            holds_pointer(place))
            return true;
    return false;
}

static void put_copy(struct store store, uintptr_t from)
{
    /* A copy must not put in doubt the store that it cancels. */
    bool is_sure = is_waiting(from, store.pointer) || is_waiting(store.location, store.pointer);
    size_t place = recent_put(store);
    if (!is_sure) {
        recent.sources[place] = from;
        recent_at(place)->pointer |= RECENT_COPIED;
    }
}

bool recent_add_copy(struct store store, uintptr_t from)
{
    if (!recent_is_open())
        return false;
    recent_set_open(false);
    bool fits = recent.count < RECENT_STORES && is_worth_searching();
    if (fits)
        put_copy(store, from);
    recent_set_open(true);
    return fits;
}

void recent_flush(stores_logger *log)
{
    if (__libc_single_threaded ? recent.count == 0
                               : LOAD(recent.has_ended) || atomic_exchange(&recent.has_ended, true))
        return;
    recent_set_open(false);
    size_t kept = 0;
    for (size_t place = 1; place <= recent.count; place++) {
        struct store store = {recent_at(place)->location, pointer_at(place)};
        bool is_kept = holds_pointer(place) && store.pointer;
        recent.overwritten += store.location && !store.pointer;
        recent.stores[kept] = store;
        kept += is_kept;
    }
    log(recent.stores, kept);
    memset(recent.latest, 0, sizeof recent.latest);
    if (recent.chained)
        memset(recent.chains, 0, sizeof recent.chains);
    recent.count = recent.chained = recent.steps = 0;
    recent_set_open(!LOAD(recent.has_ended));
}

static uint16_t *chain_of(uintptr_t line)
{
    return &recent.chains[line * GOLDEN_RATIO >> (64 - RECENT_CHAIN_BITS)];
}

static void chain_new_stores(void)
{
    for (size_t place = recent.chained + 1; place <= recent.count; place++) {
        uint16_t *chain = chain_of(pointer_at(place) / CACHE_LINE);
        recent.next[place] = *chain;
        *chain = (uint16_t)place;
    }
    recent.chained = recent.count;
}

ALWAYS_INLINE void take_if_inside(size_t place, struct invalidation *invalidation)
{
    if (!extent_contains(invalidation->object, pointer_at(place)))
        return;
    if (holds_pointer(place)) {
        logger_count(invalidation->logger, COUNT_LOGGED, 1);
        location_invalidate(recent_at(place)->location, invalidation);
    }
    *recent_at(place) = (struct store){0};
}

static void take_from_chain(uint16_t *link, struct invalidation *invalidation)
{
    for (size_t place; (place = *link) != 0;) {
        take_if_inside(place, invalidation);
        if (recent_at(place)->pointer) {
            link = &recent.next[place];
            recent.steps++;
        } else {
            *link = recent.next[place];
        }
    }
}

bool recent_is_to_be_searched(stores_logger *log)
{
    if (!recent_is_open() || !is_worth_searching())
        recent_flush(log);
    return recent_is_open() && recent.count != 0;
}

void recent_invalidate(struct invalidation *invalidation)
{
    recent_set_open(false);
    chain_new_stores();
    struct extent object = invalidation->object;
    uintptr_t first = object.start / CACHE_LINE;
    size_t lines = (object.start + object.size - 1) / CACHE_LINE + 1 - first;
    recent.steps += min_size(lines, recent.count);
    if (LIKELY(lines < recent.count))
        for (uintptr_t line = first; line < first + lines; line++)
            take_from_chain(chain_of(line), invalidation);
    else
        for (size_t place = 1; place <= recent.count; place++)
            take_if_inside(place, invalidation);
    recent_set_open(true);
}
