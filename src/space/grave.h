/* The grave collects memory that will never be used again, and releases it in batches. */
#pragma once

#include "os/lock.h"
#include "space/descriptor.h"

/* How much may wait. Set at start-up. */
extern HIDDEN size_t grave_batch_bytes;

/* Takes dead pages of a run that lives on. */
void grave_add_pages(char *start, size_t size);

/* Takes a whole run, which nothing refers to any more. */
void grave_add_run(struct descriptor *head);

/* Releases what has collected. Returns whether there was anything. */
bool grave_flush(void);

void grave_locks(lock_action *action);
