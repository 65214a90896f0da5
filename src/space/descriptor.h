/* A descriptor: all that the heap knows about one block, kept in the meta-heap.
 *
 * Blocks are carved in runs. A run's first descriptor, its head, describes all of it. A purged run
 * gives its descriptors up, and a pool's comes back with the same head, length and pool. So a
 * thread that is late in looking at a head finds that run or nothing, unless the collector has
 * given the addresses to another pool. A small block is a run by itself. */
#pragma once

#include "base/bits.h"
#include "base/list.h"
#include "base/size_class.h"
#include "os/vm.h"

#define BLOCK_SHIFT 14
#define BLOCK_SIZE ((size_t)1 << BLOCK_SHIFT)
#define BLOCK_PAGES (BLOCK_SIZE / SMALL_PAGE)
#define SMALL_BLOCK_SHIFT 10
#define SMALL_BLOCK_SIZE ((size_t)1 << SMALL_BLOCK_SHIFT)
#define BITMAP_WORDS (BLOCK_SIZE / MIN_ALIGNMENT / WORD_BITS)
#define BUCKET_BLOCKS_MAX 8
#define RANGE_SPLITS_MAX 28

enum kind {
    KIND_NONE,        /* not a head, or not set up yet */
    KIND_BUCKET,      /* slots for the small objects of one pool */
    KIND_ONCE_BUCKET, /* slots that are each used once */
    KIND_RANGE,       /* one large object at a time; of a pool, or else used once */
    KIND_CUSTOM,      /* in no run: see struct custom_kind */
    KIND_COLD,        /* either end of a span of one pool's runs, which have no pages */
    KIND_DEAD,        /* either end of a span that will never be used again */
    KIND_GAP,         /* addresses that the heap stepped over */
    KIND_WITHHELD,    /* either end of a span that waits for a scan; see recycle.h */
    KIND_VACANT,      /* either end of a span that any pool may have */
    KIND_UNMAPPED,    /* the same, but it has to be mapped first */
};

/* The address budget that a run has been charged to. */
enum account { ACCOUNT_NONE, ACCOUNT_SMALL, ACCOUNT_LARGE };

struct descriptor {
    /* The fast paths touch only these, and the first words of the bitmap share their cache line.
     * bucket.h says who may write them. */
    _Alignas(CACHE_LINE) _Atomic uint64_t state;
    char *start;                  /* of the first slot, or of a range's object */
    uint32_t reciprocal;          /* 2^32 / slot_size, rounded up */
    _Atomic int32_t used;         /* slots handed out, less the frees that the holder has seen */
    _Atomic uint32_t current_for; /* the heap that allocates from it, or zero; see thread/heap.h */
    uint16_t slot_size;
    uint16_t word_offset;  /* in this struct, of the word that slots are taken from */
    _Atomic int16_t watch; /* a free that takes `used` down to this must tell the owner's heap */
    _Atomic uint16_t bump; /* slots from here on have not been handed out since it was empty */
    uint16_t bump_limit;   /* bump mode stops here to look for freed slots */
    uint16_t slots;
    union {
        _Atomic uint64_t free_slots[BITMAP_WORDS];
        struct {
            _Atomic size_t extent; /* the usable size of the object */
            uint32_t alterations;  /* their count when the object was handed out */
            bool was_cold;         /* at that time */

            /* The pages at which its mapping may be split, until range_renew. */
            uint8_t split_count;
            uint32_t splits[RANGE_SPLITS_MAX];
        } range;
    };

    _Atomic uint8_t kind;    /* published after all that is fixed */
    bool withholds;          /* a bucket: see pool/withhold.h. Fixed while it has objects */
    _Atomic uint16_t issued; /* a bucket: the highest that `bump` has been since it was purged */
    _Atomic uint32_t site;
    _Atomic uint32_t back;       /* not in a head: the distance to it, if the run is linked */
    uint16_t wakings;            /* from being parked; the owner's */
    _Atomic uint16_t withheld;   /* slots */
    _Atomic(void *) policy_data; /* see needs.release_policy_data */
    union {
        struct pool *pool;
        _Atomic(uint32_t *) slot_sites; /* a one-time bucket that sites share */
        const struct custom_kind *custom;
    };
    size_t blocks;        /* zero in a small block; under the space's lock */
    _Atomic size_t dirty; /* bytes from the start of the run that may be resident */

    struct link link; /* in a heap's or a pool's list, under that one's lock */
    union {
        struct {
            struct link link;
            uint32_t emptied_at;
            uint32_t pages : 28; /* that the hot queue counts for it while it is in use */
            bool is_queued : 1;
            bool is_empty : 1;
            bool is_reused : 1;  /* since it got its place in the queue */
            bool is_certain : 1; /* that those pages are touched */
        } hot;                   /* see pool/hot_queue.h */
        struct {
            _Atomic uint16_t page_slots[BLOCK_PAGES]; /* in each block: slots not yet dead */
            _Atomic uint16_t pages; /* pages not yet dead, and one more while slots are given */
        } once;
        struct {
            size_t run_blocks;
            uint8_t account;
        } span; /* a withheld one */
    };
};

_Static_assert(sizeof(struct descriptor) == 256, "one shift leads from a block to its descriptor");

/* A bucket's slots that other threads have freed, or those that are withheld. These lie apart from
 * the descriptors, so that they take memory only where that happens. */
struct slot_bitmap {
    _Atomic uint64_t bits[BITMAP_WORDS];
};

static inline enum kind descriptor_kind(const struct descriptor *descriptor)
{
    return (enum kind)ACQUIRE(descriptor->kind);
}

static inline bool descriptor_is_small(const struct descriptor *head)
{
    return head->blocks == 0;
}

static inline size_t descriptor_size(const struct descriptor *head)
{
    return descriptor_is_small(head) ? SMALL_BLOCK_SIZE : head->blocks * BLOCK_SIZE;
}

/* The first descriptor on a list made of `link` fields, or NULL. */
static inline struct descriptor *descriptor_first(const struct list *list)
{
    return list->first ? CONTAINER_OF(list->first, struct descriptor, link) : NULL;
}

/* Takes that descriptor off its list. */
static inline struct descriptor *descriptor_pop(struct list *list)
{
    struct descriptor *first = descriptor_first(list);
    if (first)
        list_remove(list, &first->link);
    return first;
}
