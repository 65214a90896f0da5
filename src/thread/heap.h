/* Thread heaps. A heap has a bin for each pool that its thread uses, and owns the buckets that the
 * thread is allocating from or has freed into.
 *
 * A bucket that a heap owns is in one of three places:
 *
 *   current in its bin   being allocated from                  `current_for` names the heap
 *   crowded              too full to be worth allocating from  `watch` is above zero
 *   non-full in its bin  waiting to be current                 `watch` is zero
 *
 * Full buckets are let go, and an empty one goes back to its pool at the hands of whichever thread
 * emptied it. A current one that its own thread empties is *parked*: the thread needs a
 * compare-and-swap to allocate from it again, so another thread may take it away meanwhile. A few
 * that are emptied all the time are *kept* instead, with WATCH_NEVER, as are all of them while
 * there is only one thread. A freed range of up to 256 KiB is parked too. So an idle thread holds
 * little.
 *
 * A heap outlasts its thread, and the next thread takes it over as it is. Meanwhile others may take
 * all its buckets. */
#pragma once

#include "pool/bucket.h"
#include "pool/pool.h"

/* Added to `current_for`. */
#define PARKED 1U

/* A thread looks at the clock after this many requests. */
#define REQUESTS_PER_LOOK 251 /* a prime, so as not to keep step with a loop */

#define KEPT_BUCKETS 8

/* A parked bucket that has been wanted again this often is kept. */
#define WAKINGS_TO_KEEP 1024

struct bin {
    /* The thread's own. Changing `key`, `pool` or `non_full` also takes the heap's lock. */
    uint32_t key;        /* a site and a size class; zero if unused */
    uint8_t demand;      /* that the thread has made of the pool, until it is busy */
    uint8_t fills : 7;   /* fresh buckets that it has had, as far as that matters */
    bool may_refill : 1; /* without asking the policies */
    uint8_t changes;     /* of a small block for another bucket, in... */
    uint8_t period;      /* ...this stretch of the thread's requests */
    struct pool *pool;
    struct list non_full;

    /* The current one or NULL; for large objects, a parked range. Whoever takes a parked run away
     * clears this, under the lock. */
    _Atomic(struct descriptor *) bucket;
};

/* See context_cache.h. */
struct context_cache {
    struct cache_entry *entries;
    uint32_t mask, count;
    uint32_t latest; /* the index of the entry that served last */
};

struct heap {
    /* The thread's own. */
    _Alignas(CACHE_LINE) char *cache; /* see cache.h */
    size_t cache_mask;                /* of byte offsets */
    uint32_t owner;                   /* as it appears in a bucket's state; fixed */
    uint32_t cache_misses;
    struct context_cache contexts; /* empty without needs.contexts */

    /* Written by the thread, read by any. The fast path only counts down, and gives way below zero.
     */
    _Atomic int64_t countdown;
    _Atomic uint64_t small_requests; /* plus the countdown */
    _Atomic uint64_t large_requests;

    /* The thread's own. Changing the table also takes the lock. */
    struct bin *bins; /* a hash table */
    uint32_t bin_capacity, bin_count;
    uint64_t stop_at;   /* the count of requests at which the policies must see the next */
    size_t fresh_bytes; /* taken since it last looked for empty buckets */
    size_t last_growth; /* not counted in that yet */
    uint32_t tidied_at; /* by the clock */
    uint32_t tidyings;
    uint32_t keepings;
    uint32_t recyclings;     /* of the space, when the cache last forgot its buckets */
    uint32_t withheld_bytes; /* that it has not added to the total yet */
    uint16_t youth;          /* what is left of it; see heap_make_young */
    uint32_t sites_at_fork;  /* their count; zero if the process was not forked */
    bool has_private_pools;
    struct descriptor *kept[KEPT_BUCKETS]; /* the latest; they may have moved on */

    /* Others take the lock to move a bucket that they have freed into, or that is parked. */
    _Alignas(CACHE_LINE) struct lock lock;
    struct list crowded;
    bool has_thread;
    struct heap *next_idle; /* under the lock of the heap list */

    /* The count of requests when another thread last looked, and when one last took its buckets. */
    _Atomic uint64_t seen_at, reclaimed_at;
};

/* A thread's state. All zero sends both fast paths to the slow ones. */
struct thread {
    struct heap *heap;
    struct logger *logger;  /* for -fcling=nullify */
    size_t fast_limit;      /* malloc's fast path takes sizes below this */
    uint32_t fast_owner;    /* free's takes buckets in this state */
    uint16_t rebuilt_limit; /* as fast_limit, for fast_allocate_rebuilt; one of the two is zero */
    bool has_ended;         /* its heap is gone, and it gets no other */
};

extern HIDDEN _Thread_local struct thread this_thread __attribute__((tls_model("initial-exec")));

void heaps_start(void);

/* Gives this thread a heap. Returns NULL if it has ended or there is no memory; the slow paths
 * work without one. */
struct heap *heap_create(void);

static inline struct heap *heap_of_this_thread(void)
{
    return LIKELY(this_thread.heap) ? this_thread.heap : heap_create();
}

/* Most processes end, and most forked children exec, long before learning their sites would pay. So
 * for its first few hundred requests a process puts off probing, and a child puts off finding the
 * callers of the wrappers that its parent knew. The heap is this thread's. */
void heap_make_young(struct heap *heap, uint32_t sites_at_fork);

/* Counts a small request against the youth of this thread's heap. */
void heap_age(struct heap *heap, size_t size);

/* A child copies each of its parent's pages that it writes to, and pools lie on many more pages
 * than compact one-time objects do. So a young child keeps off the fast paths. */
static inline bool heap_avoids_pools(const struct heap *heap)
{
    return heap->youth && heap->sites_at_fork;
}

/* Heaps are never freed, so an owner that was read some time ago still names one. */
struct heap *heap_of_owner(uint32_t owner);
struct heap *heap_numbered(uint32_t number);
uint32_t heaps_count(void);

/* The objects that the heap has handed out. */
uint64_t heap_requests(const struct heap *heap);

/* Counts an object that did not come from fast_take, also against the countdown.
 * `heap` may be NULL. */
void heap_count_request(struct heap *heap, bool is_large);

/* Sets the countdown anew, as is needed after changing `stop_at`.
 * Returns false if it is zero, because `stop_at` has come. */
bool heap_restart_countdown(struct heap *heap);

void heaps_count_requests(uint64_t *small, uint64_t *large);

/* The locks of the heaps and of all the layers below that hold memory, outermost first. */
void allocator_locks(lock_action *action);
