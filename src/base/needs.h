/* What the policies need of the heap. Each declares its own, core/start.c combines them before the
 * first object exists, and from then on they are only read. */
#pragma once

#include "base/compiler.h"

struct needs {
    bool every_allocation; /* no request may bypass the hooks */
    bool every_free;       /* nor any free */
    bool contexts;         /* a path starts at the thread's context word, if that is set */

    /* Every block of a long run must lead to its head, as those of buckets always do. That makes
     * interior pointers quick to look up, and costs 1.6% of the run even if it is untouched. */
    bool linked_ranges;

    bool mapped_heap; /* any address among the blocks may be read, without a handler */
    bool collector;   /* dead runs keep their bounds, and buckets may withhold slots */

    size_t spare_bytes;       /* kept at the end of every object */
    size_t purge_batch_bytes; /* of dead memory that may wait to be purged */

    /* Takes back the `policy_data` of a run that loses its descriptor, with locks held. */
    void (*release_policy_data)(void *data);

    /* Tries to win addresses back for a request that a budget would turn down. Returns whether to
     * look again. One that is not vital is served anyway, and spends nothing. No lock is held. */
    bool (*reclaim_addresses)(bool is_vital);
};

extern HIDDEN struct needs needs;

/* Adds to `needs`. */
void needs_add(const struct needs *more);
