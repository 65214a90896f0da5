/* The collector: freed memory that a policy withholds is used again once a scan has found no
 * pointer into it. This file decides when to scan. Call these with no lock held, and all but the
 * first two only if needs.collector. */
#pragma once

#include "policy/policy.h"

#include <cling.h>

/* Call before other parts map memory for themselves. */
const struct policy_part *collector_start(void);

void collector_add_statistics(struct cling_stats *stats);

/* Scans if withheld memory pins too many pages, or if addresses are running short. */
void collect_if_due(void);

/* For a request that has failed. Returns whether to try it again. */
bool collect_for_want_of(size_t size);

/* Returns the bytes reclaimed. */
size_t collect_now(void);

/* Clears the stack that the library has just used. A copy of a pointer there could outlast the
 * program's own. */
void collect_clear_stack(void);
