/* The purge queue collects memory that will never be used again, and releases it in batches. */
#pragma once

#include "os/lock.h"
#include "space/descriptor.h"

/* Takes dead pages of a run that lives on. */
void purge_queue_add_pages(char *start, size_t size);

/* Takes a whole run, which nothing refers to any more. */
void purge_queue_add_run(struct descriptor *head);

/* Gives a stretch without pages some that would be purged, cleared; see relay.h. */
enum vm_move_result purge_queue_give_pages(char *stretch);

/* Releases what has collected. Returns whether there was anything. */
bool purge_queue_flush(void);

void purge_queue_locks(lock_action *action);
