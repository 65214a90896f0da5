/* A pool's empty runs. One is hot at first, and reusing it costs nothing. Once the hot queue gives
 * it up, it is purged and joins the pool's cold spans. A small block stays as it is. */
#pragma once

#include "pool/pool.h"

/* The small blocks that will do for a run. */
enum small_blocks { SMALL_BLOCKS_NONE, SMALL_BLOCKS_USED, SMALL_BLOCKS_ANY };

/* Returns an empty run for an object of `size`: hot, or else cold or fresh, with KIND_NONE. NULL if
 * there is no memory. `was_purged` tells whether it had pages and lost them. The pool is locked. */
struct descriptor *pool_take_run(struct pool *pool, size_t size, enum small_blocks small,
                                 bool *was_purged);

/* Makes such a run a bucket, unless it is one already. */
void pool_format_bucket(const struct pool *pool, struct descriptor *run);

/* Takes back a run that is empty, with `dirty` up to date. The pool is locked, and this unlocks it:
 * a retired one may be gone by then. */
void pool_return_run(struct pool *pool, struct descriptor *run);

/* The rest need no pool locked. */

/* Takes a run for good, for a one-time bucket. The pool has had no object of its own. */
struct descriptor *pool_give_run(struct pool *pool);

/* Purges what the hot queue may not keep. Call before touching a run that was not hot, or `coming`
 * bytes outside any pool. */
void pools_make_way(size_t coming);

/* The same for a range that will be written up to the offset `end`, and which gets pages that would
 * be purged. Returns false if the kernel took its addresses away instead. */
bool pools_make_way_for(struct descriptor *range, size_t end);

/* Purges the hot runs that have waited for too long. */
void pools_expire(void);

/* Purges hot runs until at most `keep` bytes are left. Returns whether any was purged. */
bool pools_trim(size_t keep);

/* For what the collector has reclaimed of a pool's runs: they come back, or leave it for good. */
void pool_take_cold(struct pool *pool, struct descriptor *head);
void pool_give_up_runs(struct pool *pool, size_t blocks);

/* Passes a pool's ranges, now and as they empty, to `successor`, which has the same shape and whose
 * site takes in the pool's. */
void pool_merge_into(struct pool *pool, struct pool *successor);

/* Ends a pool that nobody will allocate from again. Its runs die as they empty, and it goes with
 * the last. */
void pool_retire(struct pool *pool);
