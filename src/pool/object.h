/* From a pointer to its object. Looking a pointer up is also validating it. */
#pragma once

#include "arch/arch.h"
#include "pool/bucket.h"
#include "pool/once.h"
#include "pool/withhold.h"
#include "space/space.h"

enum object_state {
    OBJECT_LIVE,
    OBJECT_FREED,
    OBJECT_NEVER_ISSUED,
    OBJECT_FOREIGN,
    OBJECT_UNKNOWN, /* no descriptor leads to it; object_search can tell more */
};

struct object {
    struct descriptor *head;
    char *start;
    size_t size; /* usable */
    union {
        size_t slot;
        uint32_t custom_site; /* also in a cold span */
    };
};

/* How a policy holds objects outside the blocks. They have no descriptors, and object_find takes
 * them for foreign. The policy counts them with census_count. */
struct custom_kind {
    /* Fills in `object` for any address, or returns OBJECT_FOREIGN. */
    enum object_state (*find)(const char *address, struct object *object);

    /* Returns false if the object must move instead. */
    bool (*resize)(const struct object *object, size_t size);

    /* Frees a live object. Returns false if another thread was first. */
    bool (*release)(const struct object *object, const struct frame *frame);
};

/* Stands in as the head of all such objects. The policy sets `custom` at start-up. */
extern HIDDEN struct descriptor object_custom_head;

enum object_state object_find_custom(const void *address, struct object *object);

ALWAYS_INLINE enum object_state object_find_slot(const char *address, struct object *object)
{
    const struct descriptor *bucket = object->head;
    object->size = *(const volatile uint16_t *)&bucket->slot_size;
    if (UNLIKELY(object->size == 0)) /* a stale pointer's bucket is losing its descriptor */
        return OBJECT_UNKNOWN;
    object->slot = (uint32_t)(address - object->start) / (uint32_t)object->size;
    object->start += object->slot * object->size;

    bool reusable = LOAD(bucket->kind) == KIND_BUCKET;
    if (object->slot >= LOAD(bucket->bump))
        return reusable && object->slot < LOAD(bucket->issued) ? OBJECT_FREED : OBJECT_NEVER_ISSUED;
    if (UNLIKELY(slot_is_withheld(bucket, object->slot)))
        return OBJECT_FREED;
    return slot_is_free(bucket, object->slot) ? OBJECT_FREED : OBJECT_LIVE;
}

/* For an address in the run that `object->head` heads. */
ALWAYS_INLINE enum object_state object_find_in_run(const char *address, struct object *object)
{
    const struct descriptor *head = object->head;
    switch (descriptor_kind(head)) {
    case KIND_BUCKET:
    case KIND_ONCE_BUCKET:
        object->start = head->start;
        return object_find_slot(address, object);
    case KIND_RANGE:
        object->start = head->start;
        object->size = LOAD(head->range.extent);
        return LOAD(head->used) ? OBJECT_LIVE : OBJECT_FREED;
    default:
        return OBJECT_UNKNOWN;
    }
}

/* Finds the object that holds `address`, in constant time and without a lock. */
ALWAYS_INLINE enum object_state object_find(const void *address, struct object *object)
{
    *object = (struct object){0};
    if (!space_contains(address))
        return OBJECT_FOREIGN;
    struct descriptor *descriptor = descriptor_at(address);
    object->head = descriptor - LOAD(descriptor->back);
    return object_find_in_run(address, object);
}

/* Whether -fcling=nullify could have made this value of a pointer into the heap. */
static inline bool pointer_is_invalidated(uintptr_t pointer)
{
    return space_contains((void *)(pointer ^ POINTER_INVALID_BITS));
}

/* Like object_find, but never OBJECT_UNKNOWN. It may walk the whole heap, so it is for reports.
 * In a span the object has no size, and starts at `address` for all that is known. */
enum object_state object_search(const void *address, struct object *object);

/* The number of the object's site, or zero if that is no longer known. */
static inline uint32_t object_site(const struct object *object)
{
    switch (object->head ? descriptor_kind(object->head) : KIND_NONE) {
    case KIND_BUCKET:
    case KIND_RANGE:
        return LOAD(object->head->site);
    case KIND_ONCE_BUCKET:
        return object->slot < object->head->slots ? once_site_of(object->head, object->slot) : 0;
    case KIND_COLD:
    case KIND_WITHHELD:
    case KIND_CUSTOM:
        return object->custom_site;
    default:
        return 0;
    }
}
