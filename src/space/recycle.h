/* Addresses that come back into use. With the collector on, a run that dies joins a *withheld*
 * span, which remembers where its runs start. Once a scan has found no pointer into them, they go
 * back to their pool, or become *vacant*: free for any use, as soon as addresses have run short. */
#pragma once

#include "space/descriptor.h"

struct recycling {
    _Atomic bool uses_vacant;         /* before fresh addresses; set once they have run short */
    _Atomic size_t vacant_bytes;      /* also those outside the blocks */
    _Atomic size_t withheld_metadata; /* about what withheld spans keep resident */
};

extern HIDDEN struct recycling recycling;

/* For space.c, under the space's lock: a vacant run, as space_carve gives it; or NULL. */
struct descriptor *recycle_take(size_t blocks, size_t alignment);

/* Whether that could give a bucket of any length. */
bool recycle_has_any(void);

/* Whether space_carve is sure to need no new mapping for this. */
bool space_has_vacant(size_t blocks, size_t alignment);

/* The rest is for the collector, which holds every lock. */

/* Cuts whole runs out of a withheld span, or out of a cold one on the list `cold`, as one run with
 * clean metadata. What follows them in the span is a span at `head + blocks`. */
void space_reclaim(struct descriptor *span, struct descriptor *head, size_t blocks,
                   struct list *cold);

/* For what space_reclaim gave. */
void space_mark_vacant(struct descriptor *head);

/* Gives long vacant spans back to the kernel until they are needed, so that they stop counting
 * against a limit. */
void space_unmap_vacant(void);
