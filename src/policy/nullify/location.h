/* Locations that once held a pointer. By now one may hold anything, or be unmapped, or lie in the
 * library's own frames or metadata. */
#pragma once

#include "policy/nullify/logger.h"

/* One pass over the locations of an object that is being freed. */
struct invalidation {
    struct logger *logger;
    struct extent object;
    uintptr_t caller_stack; /* the library's frames lie below this */
    bool has_visited;
    bool has_checked_signals;
    uint64_t old_mask; /* of signals, once they have been checked */
};

/* Has later metadata mapped where it can be told from such a location. */
void locations_start(void);

/* Invalidates a location if it still points into the object. */
void location_invalidate(uintptr_t location, struct invalidation *invalidation);

/* The same for each location in an entry. `invalidation` is a struct invalidation. */
void location_invalidate_all(uint64_t entry, void *invalidation);

void location_end_invalidation(struct invalidation *invalidation);

/* Whether a location is known not to point into the object. Async-signal-safe. */
bool location_is_overwritten(uintptr_t location, struct extent object);
