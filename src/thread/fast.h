/* The fast paths. They take no lock, make no atomic read-modify-write and call nothing. Their
 * instruction counts are kept under version control in bench/. */
#pragma once

#include "site/site.h"
#include "thread/heap.h"

ALWAYS_INLINE struct bin *bin_find(const struct heap *heap, uint32_t key)
{
    for (size_t offset = hash_word(key);; offset += sizeof(struct bin)) {
        struct bin *bin = (struct bin *)(heap->bins + (offset & heap->bin_mask));
        if (LIKELY(bin->key == key))
            return bin;
        if (bin->key == 0)
            return NULL;
    }
}

/* The bin that can serve a small request at a site, or NULL. */
ALWAYS_INLINE struct bin *fast_bin(const struct heap *heap, uint32_t site_key, size_t size)
{
    struct bin *bin = bin_find(heap, site_key + size_class_of_small(size));
    return LIKELY(bin && size <= bin->slot_size) ? bin : NULL;
}

/* Takes a freed slot from the bin's word, or else the next one in bump mode. NULL if there is
 * neither. */
ALWAYS_INLINE void *bin_take(const struct bin *bin)
{
    struct descriptor *bucket = bin->bucket;
    uint64_t bits = LOAD(*bin->word);
    char *object;
    if (bits) {
        STORE(*bin->word, bits & (bits - 1));
        object = bin->word_start + (unsigned)__builtin_ctzl(bits) * bin->slot_size;
    } else {
        uint32_t slot = LOAD(bucket->bump);
        if (UNLIKELY(slot >= bin->bump_limit))
            return NULL;
        STORE(bucket->bump, slot + 1);
        object = bin->start + slot * bin->slot_size;
    }
    STORE(bucket->used, LOAD(bucket->used) + 1);
    if (!object)
        __builtin_unreachable();
    return object;
}

/* bin_take, counted as a request. */
ALWAYS_INLINE void *fast_take(struct heap *heap, const struct bin *bin)
{
    int64_t countdown = LOAD(heap->countdown) - 1;
    if (UNLIKELY(countdown < 0))
        return NULL;
    void *object = bin_take(bin);
    if (LIKELY(object))
        STORE(heap->countdown, countdown);
    return object;
}

/* Allocates for the path that starts at `frame`, under a root's key. If it returns NULL, `*bin` is
 * the bin that ran dry, or NULL. */
ALWAYS_INLINE void *fast_allocate(size_t size, uint32_t root, const struct frame *frame,
                                  struct bin **bin)
{
    *bin = NULL;
    if (UNLIKELY(size >= this_thread.fast_limit))
        return NULL;
    uint32_t site_key = site_lookup(root, frame);
    struct heap *heap = this_thread.heap;
    *bin = fast_bin(heap, site_key, size);
    return LIKELY(*bin) ? fast_take(heap, *bin) : NULL;
}

/* For the holder: frees a slot whose bit is clear. Returns whether the heap must now review the
 * bucket. If it need not, another thread may take the bucket away at once. */
ALWAYS_INLINE bool bucket_put(struct descriptor *bucket, size_t slot, uint64_t bits)
{
    STORE(bucket->free_slots[slot / WORD_BITS], bits | bitmap_mask(slot));
    int32_t used = LOAD(bucket->used) - 1;
    PUBLISH(bucket->used, used);
    return used <= LOAD(bucket->watch);
}

/* Moves a bucket of `owner`'s whose live objects have fallen to its watch. Any thread may call
 * this, at any time: it checks again. */
void heap_review(struct descriptor *bucket, uint32_t owner);

/* Frees an object in the first block of a bucket that this thread owns. Returns false, having done
 * nothing, for any other pointer. */
ALWAYS_INLINE bool fast_free(const void *pointer)
{
    if (UNLIKELY(!space_contains(pointer)))
        return false;
    struct descriptor *bucket = descriptor_at(pointer);
    uint32_t owner = this_thread.fast_owner;
    if (UNLIKELY((uint32_t)LOAD(bucket->state) != owner))
        return false;

    /* The product's high half is the slot. Its low half is small only at the start of one. */
    uint64_t product = (uintptr_t)pointer % BLOCK_SIZE * bucket->reciprocal;
    size_t slot = product >> 32;
    if (UNLIKELY((uint32_t)product >= bucket->reciprocal || slot >= LOAD(bucket->bump)))
        return false;
    uint64_t bits = LOAD(bucket->free_slots[slot / WORD_BITS]);
    if (UNLIKELY(bits & bitmap_mask(slot)))
        return false;
    if (UNLIKELY(bucket_put(bucket, slot, bits)))
        heap_review(bucket, owner);
    return true;
}
