/* Buckets: runs cut into equal slots, with a bitmap of the free ones.
 *
 * A bucket starts in bump mode: slots from `bump` on are unused and have no bit set. One holder at
 * a time writes `free_slots`, `bump`, `used` and the cursor, with plain stores: the thread that
 * owns the bucket, or for one that the pool has, whoever holds the pool's lock.
 *
 * Anyone else frees in two atomic steps. It sets the slot's bit in the remote bitmap, and then adds
 * one to `pending`. The holder's merge takes the count first and the bits second, and lowers `used`
 * by the count, so a free that is half done keeps the bucket from looking empty:
 *
 *   used - pending = live objects + frees between their two steps
 *
 * `state` holds the owner, `pending` and `due` in one word. So a single comparison tells free()
 * that it owns the bucket and that no remote free is waiting, and a compare-and-swap hands the
 * bucket on only if no remote free has slipped in. */
#pragma once

#include "space/space.h"

#define PENDING_BITS 12
#define PENDING_MASK ((1U << PENDING_BITS) - 1)

/* An owner is a multiple of this, and fits the low half of the state. */
#define OWNER_UNIT (1U << PENDING_BITS)
#define OWNER_NONE 0U                /* empty, or not a bucket */
#define OWNER_FULL OWNER_UNIT        /* let go and on no list; whoever frees may adopt it */
#define OWNER_POOL (2 * OWNER_UNIT)  /* on its pool's list of non-full buckets */
#define OWNER_HEAPS (3 * OWNER_UNIT) /* from here on, thread heaps */

/* A `watch` that no free reaches. */
#define WATCH_NEVER (-1)

/* The largest slots of which a small block holds enough to be a bucket. */
#define SMALL_BLOCK_SLOT_MAX (SMALL_BLOCK_SIZE / 2)

/* A bucket with no more than one slot in this many free is crowded. */
#define CROWDED_SHARE 8

static inline uint32_t state_owner(uint64_t state)
{
    return (uint32_t)state & ~PENDING_MASK;
}

static inline int32_t state_pending(uint64_t state)
{
    return (int32_t)(state & PENDING_MASK);
}

/* In a bucket that no thread owns: the `pending` at which the freer must call pool_settle. */
static inline int32_t state_due(uint64_t state)
{
    return (int32_t)(state >> 32);
}

static inline uint64_t state_of(uint32_t owner, int32_t due)
{
    return (uint64_t)due << 32 | owner;
}

/* Fewer free slots than this are not worth coming back for. */
static inline int32_t bucket_worthwhile(const struct descriptor *bucket)
{
    return bucket->slots / CROWDED_SHARE + 1;
}

static inline int16_t bucket_crowded_above(const struct descriptor *bucket)
{
    return (int16_t)(bucket->slots - bucket_worthwhile(bucket));
}

/* The bytes that `slots` slots may have made resident. */
static inline size_t bucket_bytes_below(const struct descriptor *bucket, size_t slots)
{
    return min_size(align_up(slots * bucket->slot_size, SMALL_PAGE), descriptor_size(bucket));
}

/* Of a slot below `bump`, in a bucket of either kind. */
ALWAYS_INLINE bool slot_is_free(const struct descriptor *bucket, size_t slot)
{
    /* A merge moves bits from the remote bitmap to the other, so look in that order. */
    return (state_pending(ACQUIRE(bucket->state)) &&
            (ACQUIRE(descriptor_remote_slots(bucket)[slot / WORD_BITS]) & bitmap_mask(slot))) ||
           bitmap_test(bucket->free_slots, slot);
}

/* The length of run that wastes little on slots of this size. */
size_t bucket_blocks_for(size_t slot_size);

/* Sets the geometry of a fresh run. */
void bucket_format(struct descriptor *bucket, size_t slot_size);

/* Makes `owner` the holder of a full bucket, if its state is still `state`. */
bool bucket_try_adopt(struct descriptor *bucket, uint64_t state, uint32_t owner);

/* The rest is for the holder. */

/* Whether none of its pages has been touched. */
static inline bool bucket_is_fresh(const struct descriptor *bucket)
{
    return LOAD(bucket->dirty) == 0 && LOAD(bucket->bump) == 0;
}

/* Takes in the remote frees. */
void bucket_merge(struct descriptor *bucket);

/* Changes the owner of a bucket, keeping its pending frees. Nothing is due afterwards. */
void bucket_claim(struct descriptor *bucket, uint32_t owner);

/* Changes the state, unless a remote free is pending. */
bool bucket_try_publish(struct descriptor *bucket, uint64_t state);

/* The first bitmap word with a free slot, going round from `first`; or -1. */
int bucket_find_word(const struct descriptor *bucket, unsigned first);

/* The cursor is the word at `word_offset`, and the slots from `bump` to `bump_limit`. An offset of
 * zero names `state`, which in a one-time bucket is a word without free slots. */
#define FIRST_WORD_OFFSET offsetof(struct descriptor, free_slots)

static inline void bucket_point_at_word(struct descriptor *bucket, unsigned word)
{
    bucket->word_offset = (uint16_t)(FIRST_WORD_OFFSET + word * sizeof(uint64_t));
}

ALWAYS_INLINE _Atomic uint64_t *bucket_cursor(struct descriptor *bucket)
{
    return (_Atomic uint64_t *)((char *)bucket + bucket->word_offset);
}

static inline unsigned bucket_cursor_word(const struct descriptor *bucket)
{
    return (bucket->word_offset - FIRST_WORD_OFFSET) / sizeof(uint64_t);
}

/* Hands out a slot of a bucket that has room, whatever its cursor. */
void *bucket_take(struct descriptor *bucket);

/* Puts an empty bucket back in bump mode, with no owner. */
void bucket_reset(struct descriptor *bucket);

/* A slot that a merge found freed twice, by threads that raced. Nobody can abort on the spot, with
 * locks held, so callers look here once they have none. */
extern HIDDEN _Atomic(void *) bucket_raced_free;
