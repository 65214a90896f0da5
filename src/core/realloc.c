#include "core/realloc.h"

#include "core/allocate.h"
#include "core/free.h"
#include "policy/policy.h"
#include "pool/range.h"
#include "pool/range_pages.h"
#include "site/trial.h"
#include "thread/fast.h"

#include <string.h>

/* A buffer that is filled, shrunk and kept is often followed by another. Copying what is kept
 * leaves its pages hot for that one, and up to this size cannot raise the peak by much. */
#define SHRINK_BY_COPY_MAX (4 * MIB)

static bool slot_suits(size_t slot_size, size_t size)
{
    return size <= slot_size && (size > slot_size / 2 || slot_size <= LINEAR_MAX);
}

static bool range_suits(const struct object *object, size_t size)
{
    return size > object->size / 4 * 3 || size > SHRINK_BY_COPY_MAX;
}

void *core_reallocate_quickly(void *pointer, size_t size)
{
    struct fast_object old;
    if (!fast_suits(size) || size == 0 || !fast_find(pointer, &old))
        return NULL;
    size_t old_size = old.bucket->slot_size;
    if (slot_suits(old_size, size))
        return pointer;

    void *moved = fast_allocate_at((struct shape){size, MIN_ALIGNMENT},
                                   site_numbered(LOAD(old.bucket->site)));
    if (!moved)
        return NULL;
    memcpy(moved, pointer, min_size(size, old_size));
    fast_free_later(&old);
    return moved;
}

static struct site *site_of(const struct object *object)
{
    uint32_t number = object_site(object);
    return site_numbered(number ? number : SITE_OVERFLOW);
}

static bool resize_in_place(const struct object *object, size_t size)
{
    if (object->head == &object_custom_head)
        return object->head->custom->resize(object, size);
    bool is_range = descriptor_kind(object->head) == KIND_RANGE;
    if (size > (is_range ? range_capacity(object->head) : object->size))
        return false;
    /* An object that must stay one-time would use up addresses by shrinking and growing in turn. */
    bool suits = is_range ? range_suits(object, size) || (!object->head->pool && size > SMALL_MAX)
                          : slot_suits(object->size, size);
    if (!suits && site_is_complete(site_of(object)))
        return false;
    if (is_range)
        range_resize(object->head, size);
    return true;
}

/* A helper that starts a buffer with realloc(NULL) asks for its other sizes only by growing it. */
static void note_growth(struct site *site, size_t size, const struct frame *frame)
{
    if (LOAD(site->has_many_sizes) || !site->call)
        return;
    const struct site *first = site;
    while (first->wrappers || first->callers)
        first = first->parent;
    if (first->call->address == probe_see_through(frame->return_address))
        site_note_class(site, size_class(size));
}

/* A probed function may yet return the object. A large one's site can lie beyond that call. */
static void note_move(const struct site *site, const void *from, const void *to, size_t size)
{
    for (; site && site->call; site = site->parent)
        if (LOAD(site->role) == ROLE_OPEN)
            trial_note_move(site->call, from, to, size);
}

static bool move_contents(void *target, const struct object *object, size_t size)
{
    if (size >= object->size && descriptor_kind(object->head) == KIND_RANGE &&
        space_contains(target) && descriptor_kind(descriptor_at(target)) == KIND_RANGE)
        return range_transfer(descriptor_at(target), object->head, size);
    if (object->head == &object_custom_head && size >= MIB) /* it has pages of its own */
        range_copy_and_purge(target, object->start, size);
    else
        memcpy(target, object->start, size);
    return true;
}

void *core_reallocate(void *pointer, size_t size, const struct frame *frame)
{
    struct object object;
    core_find_live(OPERATION_REALLOC, pointer, frame, &object);
    if (size > REQUEST_MAX)
        return NULL;
    if (size == 0) {
        core_release(&object, frame);
        return NULL;
    }
    if (resize_in_place(&object, size + needs.spare_bytes)) {
        POLICIES_CALL(resized, &object, size);
        return pointer;
    }

    struct site *site = site_of(&object);
    note_growth(site, size + needs.spare_bytes, frame);
    void *moved = core_allocate(
        &(struct request){.size = size, .frame = frame, .moving = &object, .site = site});
    if (!moved)
        return size + needs.spare_bytes <= object.size ? pointer : NULL;
    if (!move_contents(moved, &object, min_size(size, object.size)))
        return NULL;
    note_move(site, pointer, moved, size);
    if (!fast_free(pointer))
        core_release(&object, frame);
    return moved;
}
