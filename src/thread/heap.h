/* Thread heaps. A heap has a bin for each pool that its thread uses, and owns the buckets that the
 * thread is allocating from or has freed into.
 *
 * A bucket that a heap owns is in one of three places, and its `watch` tells which:
 *
 *   current in its bin   being allocated from                  WATCH_NEVER
 *   crowded              too full to be worth allocating from  above zero
 *   non-full in its bin  waiting to be current                 zero
 *
 * Full buckets are let go, and an empty one goes back to its pool at the hands of whichever thread
 * emptied it. So an ended thread keeps nothing, and an idle one only its current buckets and any
 * whose last two objects it and another thread freed at the same moment. */
#pragma once

#include "pool/bucket.h"
#include "pool/pool.h"

struct bin {
    /* The thread's own. Changing `key`, `pool` or `non_full` also takes the heap's lock. */
    _Alignas(CACHE_LINE) uint32_t key; /* a site's key plus a size class; zero if unused */
    uint32_t slot_size;                /* zero while the slow path must decide */
    _Atomic uint64_t *word;            /* of the bucket's bitmap, where slots are taken from */
    char *word_start;                  /* the first slot of that word */
    struct descriptor *bucket;         /* the current one, or a stand-in */
    char *start;                       /* of the current bucket, or NULL */
    uint16_t bump_limit;               /* bump mode stops here to look for freed slots */
    uint8_t sweeps;                    /* that have taken its bucket */
    uint8_t backoff;                   /* sweeps that will pass it by */
    uint32_t demand;                   /* bytes that the thread has asked of the pool */
    struct pool *pool;
    struct list non_full;
};

struct heap {
    /* The thread's own. Changing the table also takes the lock. */
    _Alignas(CACHE_LINE) char *bins; /* a hash table */
    size_t bin_mask;                 /* of byte offsets */
    size_t bin_count;
    size_t fresh_bytes; /* taken since the last sweep */

    /* Written by the thread, read by any. The fast path only counts down, and stops at zero. */
    _Atomic int64_t countdown;
    _Atomic uint64_t small_requests; /* plus the countdown */
    _Atomic uint64_t large_requests;

    /* Others take the lock to move a bucket that they have freed into. */
    _Alignas(CACHE_LINE) struct lock lock;
    struct list crowded;
    uint32_t owner;         /* as it appears in a bucket's state */
    struct heap *next_idle; /* under the lock of the heap list */
};

/* A thread's state. All zero sends both fast paths to the slow ones. */
struct thread {
    struct heap *heap;
    struct logger *logger; /* for -fcling=nullify */
    uint32_t fast_limit;   /* malloc's fast path takes sizes below this */
    uint32_t fast_owner;   /* free's takes buckets in this state */
    bool has_ended;        /* its heap is gone, and it gets no other */
};

extern HIDDEN _Thread_local struct thread this_thread __attribute__((tls_model("initial-exec")));

/* Set by the policies at start-up, before any heap exists. */
struct heap_settings {
    bool divert_allocations; /* keep malloc off its fast path */
    bool divert_frees;       /* keep free off its fast path */
    bool private_pools;      /* each thread has pools of its own, which end with it */
    bool sweep_rarely;       /* a bucket that is given back early is lost for good */
};

extern HIDDEN struct heap_settings heap_settings;

void heaps_start(void);

/* Gives this thread a heap. Returns NULL if it has ended or there is no memory; the slow paths
 * work without one. */
struct heap *heap_create(void);

static inline struct heap *heap_of_this_thread(void)
{
    return LIKELY(this_thread.heap) ? this_thread.heap : heap_create();
}

/* Heaps are never freed, so an owner that was read some time ago still names one. */
struct heap *heap_of_owner(uint32_t owner);

/* Counts an object that a slow path handed out. `heap` may be NULL. */
void heap_count_request(struct heap *heap, bool is_large);

/* Makes the fast path give way after this many more small requests. */
void heap_set_countdown(struct heap *heap, int64_t requests);

void heaps_count_requests(uint64_t *small, uint64_t *large);

void heaps_locks(lock_action *action);
