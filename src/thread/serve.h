/* Finds the memory for a request whose site is known. Call these with no lock held. */
#pragma once

#include "thread/request.h"

/* Serves a request from the thread's own runs, a small one as the fast path would have with a full
 * cursor and a right guess, and mends the guess in `entry`. This counts the request. Returns NULL
 * if the policies must be asked first. */
void *request_serve_from_bin(struct heap *heap, const struct request *request,
                             struct cache_entry *entry);

/* Returns NULL if there is no memory. `heap` is this thread's, or NULL. */
void *request_serve(struct heap *heap, const struct request *request);
