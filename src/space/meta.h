/* Memory for the library's own structures. It lies apart from the heap, where no dangling pointer
 * of the program's can reach it. */
#pragma once

#include "os/lock.h"

/* Returns zeroed memory, or NULL. A multiple of 64 bytes is aligned to a cache line. */
void *meta_allocate(size_t size);

/* Accepts NULL. */
void meta_free(void *pointer);

size_t meta_bytes(void);

void meta_locks(lock_action *action);
