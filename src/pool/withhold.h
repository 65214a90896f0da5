/* Buckets that withhold their freed slots, as those of policy=once do if the collector is on.
 *
 * free() only sets the slot's bit in a third bitmap, so to the rest of the heap the slot stays in
 * use. The collector later frees it as another thread would. A bucket whose slots are all withheld
 * needs no scan to lose its pages: it joins a withheld span. */
#pragma once

#include "pool/bucket.h"
#include "pool/pool.h"

/* The bytes of withheld slots in buckets that keep their pages, as far as threads have told. */
extern HIDDEN _Atomic ptrdiff_t withheld_bytes;

static inline bool slot_is_withheld(const struct descriptor *bucket, size_t slot)
{
    return bucket->withholds && bitmap_test(descriptor_withheld_slots(bucket), slot);
}

/* Ends a bucket that no thread owns, if all its slots are withheld. By now the bucket may have
 * moved on, or be none; then this does nothing. */
void bucket_end_if_withheld(struct pool *pool, struct descriptor *bucket);

/* Returns false, having done nothing, if the slot is withheld already. */
ALWAYS_INLINE bool bucket_withhold(struct descriptor *bucket, size_t slot)
{
    struct pool *pool = bucket->pool;
    size_t slots = bucket->slots;
    bool is_shared = process_is_threaded();
    if (bitmap_test_and_set(descriptor_withheld_slots(bucket), slot, is_shared))
        return false;
    size_t before = is_shared ? atomic_fetch_add(&bucket->withheld, 1) : LOAD(bucket->withheld);
    if (!is_shared)
        STORE(bucket->withheld, (uint16_t)(before + 1));
    if (UNLIKELY(before + 1 == slots))
        bucket_end_if_withheld(pool, bucket);
    return true;
}
