#include "core/free.h"

#include "os/module.h"
#include "policy/policy.h"
#include "pool/range_pages.h"
#include "pool/runs.h"
#include "space/purge_queue.h"
#include "thread/fast.h"
#include "thread/release.h"
#include "thread/tidy.h"

static COLD _Noreturn void reject(enum operation operation, const void *pointer,
                                  const struct frame *frame)
{
    POLICIES_CALL(rejecting, operation, pointer, frame);
    fault_report(operation, pointer);
}

inline void core_find_live(enum operation operation, const void *pointer, const struct frame *frame,
                           struct object *object)
{
    if (UNLIKELY(object_find(pointer, object) != OBJECT_LIVE || object->start != pointer) &&
        (object_find_custom(pointer, object) != OBJECT_LIVE || object->start != pointer))
        reject(operation, pointer, frame);
}

inline void core_release(const struct object *object, const struct frame *frame)
{
    if (descriptor_kind(object->head) == KIND_RANGE)
        range_undo_alterations(object->head);
    POLICIES_CALL(freeing, object, frame);
    if (UNLIKELY(!object_release(object, frame)))
        fault_report_double_free(object->start);
    core_check_for_races();
}

/* What fast_find would find, if no policy had to see every free. */
ALWAYS_INLINE bool find_own(const void *pointer, struct fast_object *own)
{
    struct heap *heap = this_thread.heap;
    return needs.every_free && heap && fast_find_for(&heap->owner, pointer, own);
}

ALWAYS_INLINE bool free_own_with_hooks(void *pointer, const struct frame *frame)
{
    struct fast_object own;
    if (!find_own(pointer, &own))
        return false;
    struct object object = {own.bucket, pointer, own.bucket->slot_size, .slot = own.slot};
    POLICIES_CALL(freeing, &object, frame);
    fast_free_later(&own);
    return true;
}

void core_free(void *pointer, const struct frame *frame)
{
    if (free_own_with_hooks(pointer, frame))
        return;
    struct object object;
    core_find_live(OPERATION_FREE, pointer, frame, &object);
    if (object.size >= MODULE_RECORD_MIN && UNLIKELY(calls_know_module(pointer)))
        sites_forget_module(pointer);
    core_release(&object, frame);
}

size_t core_usable_size(const void *pointer, const struct frame *frame)
{
    struct fast_object own;
    if (find_own(pointer, &own))
        return own.bucket->slot_size - needs.spare_bytes;
    struct object object;
    core_find_live(OPERATION_USABLE_SIZE, pointer, frame, &object);
    return object.size - needs.spare_bytes;
}

bool core_trim(size_t keep)
{
    heaps_reclaim();
    POLICIES_CALL(trim, );
    bool purged = pools_trim(keep);
    purged |= purge_queue_flush();
    core_check_for_races();
    return purged;
}
