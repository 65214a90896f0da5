/* sample=N: chooses the objects that get trapping pages under another policy.
 *
 * Each thread counts down a random number of requests, N on average. A site's first objects have a
 * chance besides, so a rare site is not drowned by the busy ones. */
#pragma once

#include "thread/request.h"

/* The most that sampled objects take at one time. */
#define SAMPLE_PAGES 512

void sample_start(void);

/* Gives the child of a fork choices of its own. Call on both sides. */
void sample_forked(bool in_child);

/* Whether it is this request's turn. It takes no lock. */
bool sample_is_due(struct heap *heap, const struct request *request);

/* Whether the site may have the pages for it. Call under the lock. */
bool sample_has_room(const struct request *request);
