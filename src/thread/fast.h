/* The fast paths. They take no lock, and call nothing but to leave. Their instruction counts are
 * kept under version control in bench/. */
#pragma once

#include "base/needs.h"
#include "site/site.h"
#include "thread/bin.h"
#include "thread/context_cache.h"

#include <cling_compiler.h>

/* Takes a bucket back from being parked. Returns false if it was not, or is due to be kept. */
ALWAYS_INLINE bool bucket_wake(const struct heap *heap, struct descriptor *bucket)
{
    return run_unpark(heap, bucket, heap->owner) && ++bucket->wakings < WAKINGS_TO_KEEP;
}

/* Takes a freed slot from the cursor's word, or else the next one in bump mode; NULL if there is
 * neither. If `countdown` is given, it must also not run out. */
ALWAYS_INLINE void *bucket_take_at_cursor(struct descriptor *bucket, size_t slot_size,
                                          _Atomic int64_t *countdown)
{
    size_t offset = bucket->word_offset;
    _Atomic uint64_t *word = bucket_cursor(bucket);
    uint64_t bits = PLAIN(*word);
    size_t slot;
    if (LIKELY(bits)) {
        if (countdown && UNLIKELY(--PLAIN(*countdown) < 0))
            return NULL;
        PLAIN(*word) = bits & (bits - 1);
        slot = (offset - FIRST_WORD_OFFSET) * 8 + machine_lowest_bit(bits);
    } else {
        slot = LOAD(bucket->bump);
        if (UNLIKELY(slot >= bucket->bump_limit) ||
            (countdown && UNLIKELY(--PLAIN(*countdown) < 0)))
            return NULL;
        STORE(bucket->bump, (uint16_t)(slot + 1));
    }
    PLAIN(bucket->used)++;
    char *object = bucket->start + slot * slot_size;
    if (!object)
        __builtin_unreachable();
    return object;
}

/* Takes a slot of any bucket of the right site and class, if that is current for the heap and
 * suits the request. */
ALWAYS_INLINE void *fast_take(struct heap *heap, struct descriptor *bucket, struct shape shape)
{
    if (UNLIKELY(PLAIN(bucket->current_for) != heap->owner) && !bucket_wake(heap, bucket))
        return NULL;
    size_t slot_size = bucket->slot_size;
    if (UNLIKELY(shape.size > slot_size) ||
        (shape.alignment > MIN_ALIGNMENT && UNLIKELY(!is_aligned(slot_size, shape.alignment))))
        return NULL;
    return bucket_take_at_cursor(bucket, slot_size, &heap->countdown);
}

/* Allocates for the path that starts at `frame`, under a root; NULL if that takes the slow path. */
ALWAYS_INLINE void *fast_allocate(struct shape shape, uint32_t root, const struct frame *frame)
{
    if (UNLIKELY(shape.size >= this_thread.fast_limit))
        return NULL;
    struct heap *heap = this_thread.heap;
    struct cache_entry *entry = cache_find(heap, root, size_class_of_small(shape.size), frame);
    return LIKELY(entry) ? fast_take(heap, entry->bucket, shape) : NULL;
}

/* The same for the ordinary paths of a rebuilt program, which may have a context word and need
 * spare bytes. That costs other programs nothing, since it is tried only when the first has failed.
 */
ALWAYS_INLINE void *fast_allocate_rebuilt(size_t size, const struct frame *frame)
{
    if (size >= this_thread.rebuilt_limit)
        return NULL;
    struct heap *heap = this_thread.heap;
    struct shape shape = {size + needs.spare_bytes, MIN_ALIGNMENT};
    size_t size_class = size_class_of_small(shape.size);
    uint64_t context = needs.contexts ? cling_context : 0;
    struct cache_entry *entry = context ? context_cache_find(heap, context, size_class, frame)
                                        : cache_find(heap, SITE_STACK, size_class, frame);
    if (context && entry)
        context_cache_look_ahead(&heap->contexts, entry);
    return LIKELY(entry) ? fast_take(heap, entry->bucket, shape) : NULL;
}

/* Whether a small object of this size needs nothing but a slot of a known site. */
ALWAYS_INLINE bool fast_suits(size_t size)
{
    return LIKELY(size < this_thread.fast_limit) ||
           (size < this_thread.rebuilt_limit && !needs.spare_bytes);
}

/* Allocates for a site that is known already. One that has since been taken for a wrapper has pools
 * that are not for new objects. */
ALWAYS_INLINE void *fast_allocate_at(struct shape shape, const struct site *site)
{
    if (UNLIKELY(!fast_suits(shape.size) || !site_is_complete(site)))
        return NULL;
    struct heap *heap = this_thread.heap;
    struct descriptor *bucket =
        LOAD(bin_place(heap, bin_key(site->number, size_class_of_small(shape.size)))->bucket);
    return LIKELY(bucket) ? fast_take(heap, bucket, shape) : NULL;
}

/* For the holder: frees a slot, whose word becomes `bits`. Returns whether the heap must now look
 * at the bucket. If it need not, another thread may take the bucket away at once. */
ALWAYS_INLINE bool bucket_put(struct descriptor *bucket, size_t slot, uint64_t bits)
{
    PLAIN(bucket->free_slots[slot / WORD_BITS]) = bits;
    int32_t used = LOAD(bucket->used) - 1;
    PUBLISH(bucket->used, used);
    return used <= LOAD(bucket->watch);
}

/* For the thread whose bucket_put said so: parks the bucket, or moves it to where it belongs. */
void heap_note_free(struct descriptor *bucket);

/* A live object in a bucket that this thread owns. */
struct fast_object {
    struct descriptor *bucket;
    size_t slot;
    uint64_t bits; /* the bitmap's word, as it will be once the object is freed */
};

ALWAYS_INLINE bool fast_find_in(struct descriptor *bucket, const void *pointer,
                                struct fast_object *object)
{
    /* The product's high half is the slot. Its low half is small only at the start of one. */
    uint64_t product = ((uintptr_t)pointer - (uintptr_t)bucket->start) * bucket->reciprocal;
    object->bucket = bucket;
    object->slot = product >> 32;
    if (UNLIKELY((uint32_t)product >= bucket->reciprocal || object->slot >= PLAIN(bucket->bump)))
        return false;
    object->bits = PLAIN(bucket->free_slots[object->slot / WORD_BITS]);
    return LIKELY(!machine_set_bit(&object->bits, object->slot));
}

/* Whether `pointer` is such an object. `owner_at` holds this thread's owner number. */
ALWAYS_INLINE bool fast_find_for(const uint32_t *owner_at, const void *pointer,
                                 struct fast_object *object)
{
    if (UNLIKELY(!space_contains(pointer)))
        return false;
    struct descriptor *bucket = descriptor_at(pointer);
    uint32_t owner = *owner_at;
    if (UNLIKELY((uint32_t)PLAIN(bucket->state) != owner)) {
        bucket -= LOAD(bucket->back);
        if ((uint32_t)PLAIN(bucket->state) != owner)
            return false;
    }
    return fast_find_in(bucket, pointer, object);
}

/* The same, but it finds nothing if a policy must see every free. */
ALWAYS_INLINE bool fast_find(const void *pointer, struct fast_object *object)
{
    return fast_find_for(&this_thread.fast_owner, pointer, object);
}

/* Frees what fast_find finds. Returns false, having done nothing, for any other pointer. */
ALWAYS_INLINE bool fast_free(const void *pointer)
{
    struct fast_object object;
    if (!fast_find(pointer, &object))
        return false;
    if (UNLIKELY(bucket_put(object.bucket, object.slot, object.bits)))
        heap_note_free(object.bucket);
    return true;
}

/* Frees an object that was found earlier, so that its word of the bitmap may have changed. */
ALWAYS_INLINE void fast_free_later(const struct fast_object *object)
{
    uint64_t bits = LOAD(object->bucket->free_slots[object->slot / WORD_BITS]);
    if (UNLIKELY(bucket_put(object->bucket, object->slot, bits | bitmap_mask(object->slot))))
        heap_note_free(object->bucket);
}

/* The size of what fast_find finds, or zero. Some programs ask at every allocation and free. */
ALWAYS_INLINE size_t fast_usable_size(const void *pointer)
{
    struct fast_object object;
    return fast_find(pointer, &object) ? object.bucket->slot_size : 0;
}
