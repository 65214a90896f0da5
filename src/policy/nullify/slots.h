/* The pointer-to-object map. A run's descriptor leads to a table with the referrers of each slot,
 * made when a pointer into the run is first stored. A range has one slot. */
#pragma once

#include "policy/nullify/referrers.h"
#include "space/space.h"

struct slot_table {
    _Atomic uintptr_t stock_kind;
    struct referrers slots[]; /* and one more, for the unused end of a bucket */
};

/* For an address that the space contains. */
ALWAYS_INLINE struct descriptor *slots_head(uintptr_t address)
{
    struct descriptor *descriptor = descriptor_at((void *)address);
    return descriptor - LOAD(descriptor->back);
}

/* NULL if the run has no table. The address may be stale and the run dying, in which case its
 * descriptor turns to zeroes at any moment. */
ALWAYS_INLINE struct referrers *slots_referrers(const struct descriptor *head, uintptr_t address)
{
    struct slot_table *table = ACQUIRE(head->policy_data);
    if (UNLIKELY(!table))
        return NULL;
    uint32_t size = *(const volatile uint16_t *)&head->slot_size;
    uint32_t slot = size ? (uint32_t)(address - (uintptr_t)descriptor_start(head)) / size : 0;
    return LIKELY(slot <= head->slots) ? &table->slots[slot] : NULL;
}

ALWAYS_INLINE struct referrers *slots_referrers_of(uintptr_t address)
{
    return slots_referrers(slots_head(address), address);
}

/* For a slot that is being freed. Objects that were made together tend to be freed together. */
ALWAYS_INLINE void slots_prefetch_around(const struct descriptor *head, size_t slot)
{
    struct slot_table *table = ACQUIRE(head->policy_data);
    if (!table)
        return;
    referrers_prefetch(&table->slots[slot]);
    referrers_prefetch(&table->slots[slot - (slot > 0)]);
    referrers_prefetch(&table->slots[min_size(slot + 1, head->slots)]);
}

/* Whether the log of the pointer's object has the location. Async-signal-safe. */
bool slots_have_logged(uintptr_t location, uintptr_t pointer);

/* The slot that holds an address, whether or not an object does. Empty if there is none. */
struct extent slots_extent(const struct descriptor *head, uintptr_t address);

/* Gives a run its table, unless it has one. Returns false if there is no memory. */
bool slots_add_table(struct descriptor *head, struct logger *logger);

void slots_release_table(void *table);
