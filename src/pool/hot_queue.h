/* Empty runs: each pool's lists of them, and the one hot queue that delays their purging.
 *
 * An empty run is hot at first, and reusing it costs nothing. The queue may hold hot_percent of the
 * memory in use, and more while the program is below its peak, since that raises no peak, or has
 * lately had to fault purged runs back in. Beyond that its oldest runs are purged, and only then
 * listed as cold. */
#pragma once

#include "pool/pool.h"

/* Returns an empty run of the pool, for an object of `size`: hot, else cold, else fresh with
 * KIND_NONE. NULL if there is no memory. */
struct descriptor *hot_queue_take(struct pool *pool, size_t size, size_t alignment);

/* Takes back a run that is empty, with `dirty` up to date. */
void hot_queue_put(struct descriptor *run);

/* Tells the queue that `bytes` outside any pool are about to be touched. */
void hot_queue_make_way(size_t bytes);

/* Purges hot runs until at most `keep` bytes are left. Returns whether any was purged. */
bool hot_queue_trim(size_t keep);

/* Passes a pool's runs, now and as they empty, to `successor`, which has the same slot size and
 * whose site takes in the pool's. */
void pool_merge_into(struct pool *pool, struct pool *successor);

/* Ends a pool that nobody will allocate from again. Its runs die as they empty, and it goes with
 * the last. */
void pool_retire(struct pool *pool);

size_t hot_queue_bytes(void);

/* The queue's `hot_link` fields, for the verifier. */
const struct list *hot_queue_runs(void);

void hot_queue_locks(lock_action *action);
