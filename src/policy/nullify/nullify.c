#include "policy/nullify/nullify.h"

#include "os/describe.h"
#include "os/log.h"
#include "policy/nullify/fault.h"
#include "policy/nullify/location.h"
#include "policy/nullify/origin.h"
#include "policy/nullify/recent.h"
#include "policy/nullify/slots.h"

#include <cling_compiler.h>
#include <pthread.h>

#define BATCH 32

static bool is_on;
static pthread_key_t ending_key;
static bool has_key;
static _Atomic uint64_t dropped;

DESCRIBE(VARIABLE("nullify", is_on); VARIABLE("dropped", dropped))

static void thread_end(void *logger)
{
    this_thread.logger = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    logger_release(logger);
}

/* The key is among the process's first, so setting it does not allocate. */
static struct logger *logger_of_this_thread(void)
{
    if (LIKELY(this_thread.logger))
        return this_thread.logger;
    this_thread.logger = logger_acquire();
    if (has_key)
        pthread_setspecific(ending_key, this_thread.logger);
    return this_thread.logger;
}

static COLD void note_dropped(void)
{
    if (TALLY(dropped, 1) == 0)
        log_message("no memory to log a pointer: some pointers will not be invalidated");
}

static NOINLINE void log_slowly(uintptr_t location, uintptr_t pointer)
{
    if (!is_on)
        return;
    struct descriptor *head = slots_head(pointer);
    struct extent object = slots_extent(head, pointer);
    if (object.size == 0)
        return;
    struct logger *logger = logger_of_this_thread();
    if (!logger || location >= ENTRY_LOCATION_END || !slots_add_table(head, logger)) {
        note_dropped();
        return;
    }
    struct referrers *referrers = slots_referrers(head, pointer);
    if (referrers && !referrers_add(referrers, logger, entry_of(location), object))
        note_dropped();
}

/* `referrers` may be NULL. */
ALWAYS_INLINE void log_store(struct store store, struct referrers *referrers)
{
    struct logger *logger = this_thread.logger;
    if (UNLIKELY(!logger || !referrers || store.location >= ENTRY_LOCATION_END ||
                 !referrers_add_quickly(referrers, logger, entry_of(store.location))))
        log_slowly(store.location, store.pointer);
}

/* Each step of the way to a log may miss the cache, so a batch of stores takes it together. */
static NOINLINE void log_stores(const struct store *stores, size_t count)
{
    for (; count >= BATCH; stores += BATCH, count -= BATCH) {
        struct referrers *referrers[BATCH];
        for (size_t i = 0; i < BATCH; i++)
            if ((referrers[i] = slots_referrers_of(stores[i].pointer)))
                __builtin_prefetch(referrers[i]);
        for (size_t i = 0; i < BATCH; i++)
            if (referrers[i])
                referrers_prefetch(referrers[i]);
        for (size_t i = 0; i < BATCH; i++)
            log_store(stores[i], referrers[i]);
    }
    for (size_t i = 0; i < count; i++)
        log_store(stores[i], slots_referrers_of(stores[i].pointer));
}

static NOINLINE void log_at_once(struct store store)
{
    if (recent_is_open())
        recent_flush(log_stores);
    log_store(store, slots_referrers_of(store.pointer));
    if (this_thread.logger)
        logger_note_frame(this_thread.logger);
}

ALWAYS_INLINE void note_store(struct store store)
{
    if (UNLIKELY(!recent_add(store)))
        log_at_once(store);
}

EXPORT void cling_pointer_stored(void *location, uintptr_t pointer)
{
    if (space_contains((void *)pointer))
        note_store((struct store){(uintptr_t)location, pointer});
}

static NOINLINE void note_copy(struct store store, uintptr_t from)
{
    if (!is_on || LIKELY(recent_add_copy(store, from)))
        return;
    if (recent_is_open())
        recent_flush(log_stores);
    if (slots_have_logged(from, store.pointer))
        note_store(store);
}

EXPORT void cling_pointers_copied(void *to, const void *from, size_t size)
{
    /* As for memmove, no word's record may change before it has been read. */
    size_t words = size / sizeof(uintptr_t);
    for (size_t i = 0; i < words; i++) {
        size_t offset = ((uintptr_t)to < (uintptr_t)from ? i : words - 1 - i) * sizeof(uintptr_t);
        uintptr_t word;
        memcpy(&word, (char *)to + offset, sizeof word);
        if (space_contains((void *)word))
            note_copy((struct store){(uintptr_t)to + offset, word}, (uintptr_t)from + offset);
    }
}

/* pthread_create makes the loader allocate, which always comes here. So nothing is left waiting by
 * the time that a second thread runs. */
static void flush_if_threaded(const struct request *request, void *object)
{
    (void)request, (void)object;
    if (!__libc_single_threaded)
        recent_flush(log_stores);
}

EXPORT uintptr_t cling_pointer_address(uintptr_t pointer)
{
    return is_on && pointer_is_invalidated(pointer) ? pointer ^ POINTER_INVALID_BITS : pointer;
}

EXPORT uintptr_t cling_pointer_rebased(uintptr_t moved, uintptr_t base)
{
    if (!is_on || !(moved & POINTER_INVALID_BITS) || !pointer_is_invalidated(base))
        return moved;
    uintptr_t address = moved ^ POINTER_INVALID_BITS;
    /* The contents went to a sampled object, or to the program's own memory. */
    if (!space_contains((void *)address))
        return address;
    struct extent slot = slots_extent(slots_head(address), address);
    struct object object;
    bool is_rebased = slot.size != 0 && !extent_contains(slot, base ^ POINTER_INVALID_BITS) &&
                      object_find((void *)address, &object) == OBJECT_LIVE;
    return is_rebased ? address : moved;
}

/* NULL if the object has none. */
static struct referrers *logged_referrers(const struct object *object)
{
    struct slot_table *table = ACQUIRE(object->head->policy_data);
    return table && LOAD(table->slots[object->slot].word) ? &table->slots[object->slot] : NULL;
}

static void invalidate_referrers(const struct object *object, const struct frame *frame)
{
    slots_prefetch_around(object->head, object->slot);
    bool may_be_waiting = recent_is_to_be_searched(log_stores);
    if (!may_be_waiting && !logged_referrers(object))
        return;
    bool is_range = descriptor_kind(object->head) == KIND_RANGE;
    struct extent extent = is_range ? slots_extent(object->head, (uintptr_t)object->start)
                                    : (struct extent){(uintptr_t)object->start, object->size};
    struct invalidation invalidation = {.logger = logger_of_this_thread(),
                                        .object = extent,
                                        .caller_stack = frame_caller(frame).sp};
    if (UNLIKELY(!invalidation.logger)) {
        note_dropped();
        return;
    }
    if (may_be_waiting)
        recent_invalidate(&invalidation);
    struct referrers *referrers = logged_referrers(object);
    if (referrers)
        referrers_drain(referrers, invalidation.logger, location_invalidate_all, &invalidation);
    if (invalidation.has_visited)
        origin_note(object);
    location_end_invalidation(&invalidation);
}

static void add_statistics(struct text *report)
{
    recent_flush(log_stores);
    uint64_t small, large, duplicates = loggers_total(COUNT_DUPLICATES) + recent.overwritten;
    heaps_count_requests(&small, &large);
    statistics_add_field(report, "nullify_objects", small + large);
    statistics_add_field(report, "nullify_hash_tables", loggers_total(COUNT_TABLES));
    statistics_add_field(report, "nullify_pointers", loggers_total(COUNT_LOGGED) + duplicates);
    statistics_add_field(report, "nullify_duplicates", duplicates);
    statistics_add_field(report, "nullify_invalidated", loggers_total(COUNT_INVALIDATED));
    statistics_add_field(report, "nullify_stale", loggers_total(COUNT_STALE));
    statistics_add_field(report, "nullify_dropped", LOAD(dropped));
    statistics_add_field(report, "nullify_bytes", stock_bytes());
}

static void after_fork(bool in_child)
{
    if (in_child)
        stock_forked();
}

const struct policy_part *nullify_start(void)
{
    static const struct policy_part part = {
        .hooks = {.allocated = flush_if_threaded,
                  .freeing = invalidate_referrers,
                  .rejecting = fault_reject,
                  .add_statistics = add_statistics,
                  .after_fork = after_fork},
        .needs = {.every_free = true,
                  .linked_ranges = true,
                  .mapped_heap = true,
                  .spare_bytes = 1,
                  .release_policy_data = slots_release_table},
    };
    has_key = pthread_key_create(&ending_key, thread_end) == 0;
    locations_start();
    origins_start();
    fault_watch();
    is_on = true;
    recent_set_open(true);
    return &part;
}
