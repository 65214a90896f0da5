/* Spans: adjacent runs that have no pages and are all of one class. However long, a span keeps two
 * descriptors, one at each end, and hardly any page tables. Private to this folder, and run under
 * the space's lock. */
#pragma once

#include "os/lock.h"
#include "space/recycle.h"

extern HIDDEN struct lock space_lock;

/* Neighbours merge if all of this is equal. */
struct span_class {
    enum kind kind;
    struct pool *pool; /* of a cold span, and of a withheld one that will go back to it */
    struct list *cold; /* that pool's list, for a cold span */
    uint32_t site;     /* the rest is for a withheld span */
    size_t run_blocks;
    enum account account;
};

static inline bool span_classes_match(struct span_class one, struct span_class other)
{
    return one.kind == other.kind && one.pool == other.pool && one.site == other.site &&
           one.run_blocks == other.run_blocks && one.account == other.account;
}

/* The list of the vacant or the unmapped spans whose length has the same highest bit. */
struct list *span_list(enum kind kind, size_t blocks);

/* Turns runs, or a cold span that is on no list, into a span that is merged with its like. */
void span_add(struct descriptor *head, size_t blocks, struct span_class class);

/* The same for one run that has nothing to give back, without merging. */
void span_add_as_it_is(struct descriptor *head, struct span_class class);

/* Cuts blocks out of a span, as a run with only `blocks` set. `cold` is the span's list if it is a
 * cold one. */
void span_cut(struct descriptor *span, struct descriptor *head, size_t blocks, struct list *cold);

/* Ends a small block. Its page and its descriptor's go with the last of their small blocks. */
void span_add_small(struct descriptor *head);
