/* The hot queue decides which empty runs keep their pages.
 *
 * An empty run stays resident while it costs no new peak and has been used lately. With `used` for
 * the memory in runs that hold objects,
 *
 *   hot bytes <= peak - used + margin
 *
 * and past that the runs that have waited longest go. The peak is forgotten as far as runs expire,
 * and as far as the program falls further below it than it has ever come back from.
 *
 * Taking and returning a run needs only its pool's lock, since a run stays in the queue while it is
 * used, and is dropped or moved to the back when its turn comes. A run's `hot` fields are under its
 * pool's lock, and its place in the queue changes only under that and the queue's. */
#pragma once

#include "pool/pool.h"

#define HOT_MILLISECONDS 2000

/* These need the run's pool locked. */

/* Counts a run as in use, and takes it off its pool's hot list if it is there. `bytes` of it are
 * expected to be touched. */
void hot_queue_use(struct descriptor *run, size_t bytes);

/* Stops counting a run as in use. */
void hot_queue_end_use(struct descriptor *run);

/* Lists an empty run that has dirty bytes. */
void hot_queue_add(struct descriptor *run);

/* Takes a run out of the queue and off the hot list, as far as it is in either. */
void hot_queue_remove(struct descriptor *run);

/* These need no pool locked. */

/* The hot bytes that may stay, once `coming` more bytes outside any pool have been touched. */
size_t hot_queue_limit(size_t coming);

/* Whether a run may have waited for too long. */
bool hot_queue_may_have_expired(void);

/* Removes and returns the next run to purge, or NULL if at most `keep` bytes are left and none has
 * expired. */
struct descriptor *hot_queue_next(size_t keep);

/* Says that this many bytes, which were purged, are about to be faulted in again. */
void hot_queue_note_refault(const struct pool *pool, size_t bytes);

/* The bytes in runs that hold objects, as far as they are known to be touched. */
size_t hot_queue_used_bytes(void);

size_t hot_queue_bytes(void);

/* The queue's `hot.link` fields, for the verifier. */
const struct list *hot_queue_runs(void);

void hot_queue_locks(lock_action *action);
