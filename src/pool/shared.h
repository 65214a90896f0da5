/* Buckets that no thread owns: how they pass between a pool and the threads, and how a thread
 * without a bucket of its own allocates. */
#pragma once

#include "pool/runs.h"

/* A pool, and each thread that is busy with it, fills this many small blocks before it needs a
 * page. */
#define SMALL_BLOCKS_FIRST 3

/* Allocates one slot under the pool's lock; NULL if there is no memory. Says whether that
 * opened a fresh bucket. */
void *pool_allocate(struct pool *pool, bool *is_fresh);

/* Gives `owner` a bucket with room; NULL if there is no memory. */
struct descriptor *pool_lend(struct pool *pool, uint32_t owner, enum small_blocks small);

/* Takes a bucket from its holder, who has it on no list. */
void pool_take_back(struct descriptor *bucket);

/* Moves a bucket to where it belongs, after the remote free that was due. By now the bucket may
 * have moved on, even to another pool, and both it and the pool may be dead; then this does
 * nothing. */
void pool_settle(struct pool *pool, struct descriptor *bucket);
