#include "policy/nullify/location.h"

#include "arch/arch.h"
#include "os/module.h"
#include "os/signal_calls.h"
#include "os/stack.h"
#include "policy/nullify/entry.h"
#include "space/space.h"

/* More than the frames that lie below that of location_invalidate. */
#define FRAME_MARGIN 512

#define FAULT_SIGNALS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS))

void locations_start(void)
{
    size_t size;
    char *start = space_spare_addresses(&size);
    vm_keep_metadata_in(start, size);
}

/* The program may have had memory there before. */
static bool is_metadata(uintptr_t location)
{
    return vm_is_metadata(location) || space_has_descriptor_at(location);
}

static bool is_in_heap(uintptr_t location)
{
    return space_contains((void *)location) && !LOAD(space.has_holes);
}

static bool is_on_own_stack(const struct logger *logger, uintptr_t location)
{
    return (location >= logger->stack.start && location < logger->stack.end) ||
           stack_is_first(location);
}

/* A fault while its signal is blocked ends the process whatever the handler, and many threads block
 * all signals. Finding out takes a system call, so that waits for a location that might fault.
 * Returns false if the location is to be left alone. */
static NOINLINE bool prepare_elsewhere(struct invalidation *invalidation, uintptr_t location)
{
    if (!space_contains((void *)location) && is_metadata(location))
        return false;
    struct module module;
    if (!invalidation->has_checked_signals && !module_find(location, &module)) {
        invalidation->has_checked_signals = true;
        invalidation->old_mask = signal_unblock(FAULT_SIGNALS);
    }
    return true;
}

ALWAYS_INLINE bool invalidate(uintptr_t location, struct extent object)
{
    uint64_t pointer = guarded_load(location);
    for (; extent_contains(object, pointer); pointer = guarded_load(location)) {
        /* A locked access across two cache lines stalls every core, and some kernels forbid it. */
        if (location % sizeof pointer != 0)
            return guarded_invalidate_unaligned(location);
        if (guarded_replace(location, pointer, pointer | POINTER_INVALID_BITS))
            return true;
        /* Another thread has moved the pointer, or else the memory is read-only. */
        if (guarded_load(location) == pointer)
            break;
    }
    return false;
}

void location_invalidate(uintptr_t location, struct invalidation *invalidation)
{
    uintptr_t lowest = (uintptr_t)__builtin_frame_address(0) - FRAME_MARGIN;
    struct extent own_frames = {lowest, invalidation->caller_stack - lowest};
    bool is_invalidated =
        !extent_contains(own_frames, location) &&
        (is_in_heap(location) || is_on_own_stack(invalidation->logger, location) ||
         prepare_elsewhere(invalidation, location)) &&
        invalidate(location, invalidation->object);
    invalidation->has_visited = true;
    logger_count(invalidation->logger, is_invalidated ? COUNT_INVALIDATED : COUNT_STALE, 1);
}

void location_invalidate_all(uint64_t entry, void *invalidation)
{
    while (!entry_is_empty(entry))
        location_invalidate(entry_pop(&entry), invalidation);
}

void location_end_invalidation(struct invalidation *invalidation)
{
    if (invalidation->old_mask & FAULT_SIGNALS)
        signal_set_mask(invalidation->old_mask);
}

bool location_is_overwritten(uintptr_t location, struct extent object)
{
    return is_in_heap(location) && !extent_contains(object, guarded_load(location));
}
