/* The fast paths. They take no lock and make no atomic read-modify-write. Their
 * instruction counts are kept under version control in bench/. */
#pragma once

#include "site/site.h"
#include "thread/heap.h"

#include <string.h>

ALWAYS_INLINE struct bin *bin_at(const struct heap *heap, size_t offset)
{
    return (struct bin *)(heap->bins + (offset & heap->bin_mask));
}

ALWAYS_INLINE struct bin *bin_after(const struct heap *heap, const struct bin *bin)
{
    return bin_at(heap, (size_t)((const char *)(bin + 1) - heap->bins));
}

ALWAYS_INLINE struct bin *bin_find(const struct heap *heap, uint32_t key)
{
    struct bin *bin = bin_at(heap, hash_word(key));
    while (UNLIKELY(bin->key != key)) {
        if (bin->key == 0)
            return NULL;
        bin = bin_after(heap, bin);
    }
    return bin;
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
    if (LIKELY(bits)) {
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

/* Whether `pointer` is a live object in the first block of a bucket that this thread owns. */
ALWAYS_INLINE bool fast_find(const void *pointer, struct descriptor **found, size_t *slot,
                             uint64_t *bits)
{
    if (UNLIKELY(!space_contains(pointer)))
        return false;
    struct descriptor *bucket = *found = descriptor_at(pointer);
    if (UNLIKELY((uint32_t)LOAD(bucket->state) != this_thread.fast_owner))
        return false;

    /* The product's high half is the slot. Its low half is small only at the start of one. */
    uint64_t product = (uintptr_t)pointer % BLOCK_SIZE * bucket->reciprocal;
    *slot = product >> 32;
    if (UNLIKELY((uint32_t)product >= bucket->reciprocal || *slot >= LOAD(bucket->bump)))
        return false;
    *bits = LOAD(bucket->free_slots[*slot / WORD_BITS]);
    return LIKELY(!(*bits & bitmap_mask(*slot)));
}

/* Frees what fast_find finds. Returns false, having done nothing, for any other pointer. */
ALWAYS_INLINE bool fast_free(const void *pointer)
{
    struct descriptor *bucket;
    size_t slot;
    uint64_t bits;
    if (!fast_find(pointer, &bucket, &slot, &bits))
        return false;
    if (UNLIKELY(bucket_put(bucket, slot, bits)))
        heap_review(bucket, this_thread.fast_owner);
    return true;
}

/* The size of what fast_find finds, or zero. Some programs ask at every allocation and free. */
ALWAYS_INLINE size_t fast_usable_size(const void *pointer)
{
    struct descriptor *bucket;
    size_t slot;
    uint64_t bits;
    return fast_find(pointer, &bucket, &slot, &bits) ? bucket->slot_size : 0;
}

/* Whether a slot is still the right place for an object that realloc resizes. */
static inline bool slot_suits(size_t slot_size, size_t size)
{
    return size <= slot_size && (size > slot_size / 2 || slot_size <= LINEAR_MAX);
}

/* Resizes what fast_find finds, within its site. Returns NULL, having done nothing, if that takes
 * the slow path. */
ALWAYS_INLINE void *fast_resize(void *pointer, size_t size)
{
    struct descriptor *bucket;
    size_t slot;
    uint64_t bits;
    if (size >= this_thread.fast_limit || size == 0 || !fast_find(pointer, &bucket, &slot, &bits))
        return NULL;
    size_t old_size = bucket->slot_size;
    if (slot_suits(old_size, size))
        return pointer;

    /* If the site has since been taken for a wrapper, its pools are not for new objects. */
    uint32_t site = LOAD(bucket->site);
    struct bin *bin = fast_bin(this_thread.heap, site_key_of(site, 0), size);
    void *moved =
        bin && site_is_complete(site_numbered(site)) ? fast_take(this_thread.heap, bin) : NULL;
    if (!moved)
        return NULL;
    memcpy(moved, pointer, min_size(size, old_size));
    if (UNLIKELY(bucket_put(bucket, slot, LOAD(bucket->free_slots[slot / WORD_BITS]))))
        heap_review(bucket, this_thread.fast_owner);
    return moved;
}
