/* A descriptor: all that the heap knows about one block, kept in the meta-heap.
 *
 * Blocks are carved in runs. A run's first descriptor, its head, describes all of it. A run keeps
 * its kind until it dies, and no descriptor of it is ever a head again. */
#pragma once

#include "base/bits.h"
#include "base/list.h"
#include "base/size_class.h"
#include "os/vm.h"

#define BLOCK_SHIFT 14
#define BLOCK_SIZE ((size_t)1 << BLOCK_SHIFT)
#define BLOCK_PAGES (BLOCK_SIZE / SMALL_PAGE)
#define BITMAP_WORDS (BLOCK_SIZE / MIN_ALIGNMENT / WORD_BITS)
#define BUCKET_BLOCKS_MAX 8

enum kind {
    KIND_NONE,        /* not a head, or not set up yet */
    KIND_BUCKET,      /* slots for the small objects of one pool */
    KIND_ONCE_BUCKET, /* slots that are each used once */
    KIND_RANGE,       /* one large object at a time; of a pool, or else used once */
    KIND_CUSTOM,      /* in no run: see struct custom_kind */
    KIND_DEAD,        /* either end of a span that will never be used again */
    KIND_GAP,         /* addresses that the heap stepped over */
};

struct descriptor {
    /* The fast paths touch only these. bucket.h says who may write them. */
    _Alignas(CACHE_LINE) _Atomic uint64_t state;
    uint32_t reciprocal; /* 2^32 / slot_size, rounded up */
    uint32_t slot_size;
    _Atomic uint32_t site;
    _Atomic int32_t used;  /* slots handed out, less the frees that the holder has seen */
    _Atomic int32_t watch; /* a free that takes `used` down to this must tell the owner's heap */
    _Atomic uint32_t bump; /* slots from here on have not been handed out since it was empty */
    _Atomic uint64_t free_slots[BITMAP_WORDS];

    /* Fixed before `kind` is published. */
    _Atomic uint8_t kind;
    uint16_t slots;
    _Atomic uint32_t back; /* not in a head: the distance to it, if the run is linked */
    size_t blocks;         /* under the space's lock */
    union {
        struct pool *pool;
        _Atomic(uint32_t *) slot_sites; /* a one-time bucket that sites share */
        const struct custom_kind *custom;
    };
    _Atomic(void *) policy_data; /* see space.release_policy_data */

    /* Under the lock of whoever lists the run. */
    struct link link;     /* in a heap's or a pool's list */
    struct link hot_link; /* in the hot queue */
    uint32_t emptied_at;  /* by the hot queue's clock */
    uint32_t pages_used;  /* what the hot queue counts for it while it is in use */

    _Atomic size_t dirty; /* bytes from the start that may be resident */
    union {
        _Atomic uint32_t issued; /* a bucket: the highest that `bump` has ever been */
        struct {
            _Atomic size_t extent; /* the usable size of the object */
            uint32_t moves;        /* of pages to here, which have split the mapping */
            bool was_cold;         /* when the object was handed out */
        } range;
        struct {
            _Atomic uint16_t page_slots[BLOCK_PAGES]; /* in each block: slots not yet dead */
            _Atomic uint16_t pages; /* pages not yet dead, and one more while slots are given */
        } once;
    };
};

_Static_assert(sizeof(struct descriptor) == 256, "one shift leads from a block to its descriptor");

/* A bucket's slots that other threads have freed. These lie apart from the descriptors, so that
 * they take memory only where that happens. */
struct remote_slots {
    _Atomic uint64_t bits[BITMAP_WORDS];
};

static inline enum kind descriptor_kind(const struct descriptor *descriptor)
{
    return (enum kind)ACQUIRE(descriptor->kind);
}

static inline size_t descriptor_size(const struct descriptor *head)
{
    return head->blocks * BLOCK_SIZE;
}

/* The first descriptor on a list made of `link` fields, or NULL. */
static inline struct descriptor *descriptor_first(const struct list *list)
{
    return list->first ? CONTAINER_OF(list->first, struct descriptor, link) : NULL;
}
