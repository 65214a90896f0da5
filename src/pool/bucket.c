#include "pool/bucket.h"

/* free() is quickest in a run's first block, so small slots put up with up to 1/16 of waste. */
#define ONE_BLOCK_MAX KIB
#define WASTE_SHARE 32

_Atomic(void *) bucket_raced_free;

size_t bucket_blocks_for(size_t slot_size)
{
    if (slot_size <= ONE_BLOCK_MAX)
        return 1;
    size_t blocks = align_up(slot_size, BLOCK_SIZE) / BLOCK_SIZE;
    for (; blocks < BUCKET_BLOCKS_MAX; blocks++) {
        size_t filled = blocks * BLOCK_SIZE / slot_size * slot_size;
        if (filled >= 2 * slot_size &&
            align_up(filled, SMALL_PAGE) - filled <= filled / WASTE_SHARE)
            break;
    }
    return blocks;
}

void bucket_format(struct descriptor *bucket, size_t slot_size)
{
    bucket->slot_size = (uint16_t)slot_size;
    bucket->slots = (uint16_t)(descriptor_size(bucket) / slot_size);
    bucket->reciprocal = (uint32_t)(((uint64_t)1 << 32) / slot_size + 1);
}

static char *slot_address(const struct descriptor *bucket, size_t slot)
{
    return bucket->start + slot * bucket->slot_size;
}

void bucket_merge(struct descriptor *bucket)
{
    if (!state_pending(LOAD(bucket->state)))
        return;
    int32_t pending = state_pending(atomic_fetch_and(&bucket->state, ~(uint64_t)PENDING_MASK));
    _Atomic uint64_t *remote = descriptor_remote_slots(bucket);
    for (size_t word = 0; word < bitmap_words(bucket->slots); word++) {
        uint64_t freed = atomic_load(&remote[word]);
        if (!freed)
            continue;
        uint64_t twice = freed & LOAD(bucket->free_slots[word]);
        if (twice)
            STORE(bucket_raced_free,
                  slot_address(bucket, word * WORD_BITS + (size_t)__builtin_ctzl(twice)));
        STORE(bucket->free_slots[word], LOAD(bucket->free_slots[word]) | freed);
        atomic_fetch_and(&remote[word], ~freed); /* so a second free finds one bit or the other */
    }
    /* Whoever reads the new `used` must also see that `pending` was taken. */
    PUBLISH(bucket->used, LOAD(bucket->used) - pending);
}

static bool state_swap(struct descriptor *bucket, uint64_t expected, uint64_t state)
{
    if (process_is_threaded())
        return atomic_compare_exchange_strong(&bucket->state, &expected, state);
    if (LOAD(bucket->state) != expected)
        return false;
    STORE(bucket->state, state);
    return true;
}

bool bucket_try_adopt(struct descriptor *bucket, uint64_t state, uint32_t owner)
{
    return state_swap(bucket, state, owner | (state & PENDING_MASK));
}

void bucket_claim(struct descriptor *bucket, uint32_t owner)
{
    while (!bucket_try_adopt(bucket, LOAD(bucket->state), owner))
        continue;
}

bool bucket_try_publish(struct descriptor *bucket, uint64_t state)
{
    return state_swap(bucket, LOAD(bucket->state) & ~(uint64_t)PENDING_MASK, state);
}

int bucket_find_word(const struct descriptor *bucket, unsigned first)
{
    unsigned words = (unsigned)bitmap_words(LOAD(bucket->bump));
    for (unsigned word = first; word < words; word++)
        if (LOAD(bucket->free_slots[word]))
            return (int)word;
    for (unsigned word = 0; word < first && word < words; word++)
        if (LOAD(bucket->free_slots[word]))
            return (int)word;
    return -1;
}

void *bucket_take(struct descriptor *bucket)
{
    size_t slot = LOAD(bucket->bump);
    int word = bucket_find_word(bucket, 0);
    if (word < 0) {
        STORE(bucket->bump, (uint16_t)(slot + 1));
    } else {
        uint64_t bits = LOAD(bucket->free_slots[word]);
        STORE(bucket->free_slots[word], bits & (bits - 1));
        slot = (size_t)word * WORD_BITS + (size_t)__builtin_ctzl(bits);
    }
    STORE(bucket->used, LOAD(bucket->used) + 1);
    return slot_address(bucket, slot);
}

void bucket_reset(struct descriptor *bucket)
{
    size_t bump = LOAD(bucket->bump);
    STORE(bucket->issued, (uint16_t)max_size(LOAD(bucket->issued), bump));
    STORE(bucket->dirty, max_size(LOAD(bucket->dirty), bucket_bytes_below(bucket, bump)));
    STORE(bucket->state, OWNER_NONE);
    STORE(bucket->bump, 0);
    for (size_t word = 0; word < bitmap_words(bump); word++)
        STORE(bucket->free_slots[word], 0);
}
