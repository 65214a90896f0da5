/* Spans: adjacent runs that have no pages. They are dead, or else cold and of one pool. However
 * long, a span keeps two descriptors, one at each end, and hardly any page tables. Private to
 * space.c, whose lock it runs under. */
#pragma once

#include "space/descriptor.h"

/* Turns runs into a span, merged with its like on either side. A pool's spans are kept on `list`;
 * a dead one has neither pool nor list. */
void span_add(struct descriptor *head, size_t blocks, struct pool *pool, struct list *list);

/* The same for a run that was carved just now, which has nothing to give back. */
void span_add_fresh(struct descriptor *head, struct pool *pool, struct list *list);

/* Cuts a run from the first span on a list that is not empty. */
struct descriptor *span_cut(struct list *list, size_t blocks);

/* Ends a small block. Its page and its descriptor's go with the last of their small blocks. */
void span_add_small(struct descriptor *head);
