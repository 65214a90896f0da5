/* The pages of a range: how many of them the program uses, moving them, and undoing what has been
 * done to their mapping. */
#pragma once

#include "pool/pool.h"

/* Whether the program has written much of a free range of a pool. Only the kernel knows, so this
 * goes by samples of the contents, and remembers the answer in the pool. */
bool range_seems_dense(const struct descriptor *range);

/* Leaves a range that has no pages yet to the system's setting for huge pages. Returns false if the
 * kernel took its addresses away instead. */
bool range_allow_huge_pages(struct descriptor *range);

/* Moves the first `size` bytes of an object that is about to be freed. Returns false if the kernel
 * took the target away: then the source is whole, and the target must be forgotten. */
bool range_transfer(struct descriptor *target, struct descriptor *source, size_t size);

/* Whether pages are worth moving to a range that is to be written up to the offset `end`. */
bool range_wants_pages(const struct descriptor *range, size_t end);

/* Clears pages at the end of a free range, and moves them to the end of those that such a range
 * has. That costs a fifth of purging the ones and faulting in the others. Both are on no list. */
enum vm_move_result range_give_pages(struct descriptor *source, struct descriptor *target,
                                     size_t end);

/* Copies from pages that are about to be freed, without doubling the peak. */
void range_copy_and_purge(char *target, char *source, size_t size);

/* Undoes the splitting of the heap's mapping that a run has caused. The run is empty, of any kind,
 * and may lose its contents. */
void range_renew(struct descriptor *run);

/* The program has locked memory at this address, or changed its protection. Async-signal-safe. */
void ranges_note_alteration(const void *address);

/* The program has given harmless advice about a live object, from near its start. That splits its
 * mapping, and pages can be moved only from one mapping at a time. Async-signal-safe. */
void ranges_note_split(const char *start, size_t size);

/* Marks a range as it is handed out, and undoes any such change to it before it is freed. */
void range_watch_alterations(struct descriptor *range);
void range_undo_alterations(struct descriptor *range);
