#include "core/dispatch.h"

#include "os/module.h"
#include "os/stack.h"
#include "pool/budget.h"
#include "pool/hot_queue.h"
#include "pool/range.h"
#include "report/report.h"
#include "report/signals.h"
#include "site/fault.h"
#include "space/meta.h"
#include "space/purge_queue.h"
#include "thread/bin.h"
#include "thread/fast.h"
#include "thread/release.h"

#include <cling_compiler.h>
#include <string.h>

/* No address space is this large, and sums of two such sizes cannot overflow. */
#define REQUEST_MAX ((size_t)1 << 56)

struct policies policies;

bool dispatch_start(void)
{
    vm_start();
    size_classes_start();
    modules_start();
    stacks_start();
    if (!sites_start())
        return false;
    space_start();
    budget_start();
    heaps_start();
    return true;
}

ALWAYS_INLINE void check_for_races(void)
{
    if (UNLIKELY(LOAD(bucket_raced_free)))
        fault_report_double_free(atomic_exchange(&bucket_raced_free, NULL));
}

static void *serve(struct heap *heap, struct request *request)
{
    for (size_t i = 0; i < policies.count; i++) {
        void *object = NULL;
        if (policies.hooks[i]->allocate &&
            policies.hooks[i]->allocate(heap, request, &object) != DECISION_PASS)
            return object;
    }
    return request_serve(heap, request);
}

void *dispatch_allocate(struct request *request)
{
    if (request->size > REQUEST_MAX || request->alignment > REQUEST_MAX)
        return NULL;
    request->size += policies.spare_bytes;
    struct heap *heap = heap_of_this_thread();
    POLICIES_CALL(prepare, request);
    request_find_site(request);
    void *object = serve(heap, request);
    check_for_races();
    if (!object)
        return NULL;
    heap_count_request(heap, request_is_large(request));
    request_finish(request, object);
    POLICIES_CALL(allocated, request, object);
    return object;
}

void *dispatch_refill(struct bin *bin)
{
    struct heap *heap = this_thread.heap;
    void *object = LOAD(heap->countdown) > 0 && bin->slot_size && bin_refill(heap, bin)
                       ? fast_take(heap, bin)
                       : NULL;
    check_for_races();
    return object;
}

ALWAYS_INLINE void *take_from_site(struct heap *heap, uint32_t site_key, size_t size)
{
    struct bin *bin = fast_bin(heap, site_key, size + policies.spare_bytes);
    void *object = bin ? fast_take(heap, bin) : NULL;
    return LIKELY(object) || !bin ? object : dispatch_refill(bin);
}

void *dispatch_shortcut(size_t size, const struct frame *frame)
{
    uint32_t root = KEY_OF_STACK;
    if (policies.uses_context_word && cling_context)
        root = table_lookup(table_view(&site_table), cling_context,
                            site_key_of(SITE_CONTEXT, STEP_SLOW));
    struct heap *heap = this_thread.heap;
    return heap && root ? take_from_site(heap, site_lookup(root, frame), size) : NULL;
}

static COLD _Noreturn void reject(enum operation operation, const void *pointer,
                                  const struct frame *frame)
{
    POLICIES_CALL(rejecting, operation, pointer, frame);
    fault_report(operation, pointer);
}

ALWAYS_INLINE void find_live(enum operation operation, const void *pointer,
                             const struct frame *frame, struct object *object)
{
    if (UNLIKELY(object_find(pointer, object) != OBJECT_LIVE || object->start != pointer) &&
        (object_find_custom(pointer, object) != OBJECT_LIVE || object->start != pointer))
        reject(operation, pointer, frame);
}

ALWAYS_INLINE void release(const struct object *object, const struct frame *frame)
{
    POLICIES_CALL(freeing, object, frame);
    if (UNLIKELY(!object_release(object, frame)))
        fault_report_double_free(object->start);
    check_for_races();
}

void dispatch_free(void *pointer, const struct frame *frame)
{
    struct object object;
    find_live(OPERATION_FREE, pointer, frame, &object);
    if (object.size >= MODULE_RECORD_MIN && UNLIKELY(calls_know_module(pointer)))
        sites_forget_module(pointer);
    release(&object, frame);
}

size_t dispatch_usable_size(const void *pointer, const struct frame *frame)
{
    struct object object;
    find_live(OPERATION_USABLE_SIZE, pointer, frame, &object);
    return object.size - policies.spare_bytes;
}

static bool resize_in_place(const struct object *object, size_t size)
{
    if (object->head == &object_custom_head)
        return object->head->custom->resize(object, size);
    bool is_range = descriptor_kind(object->head) == KIND_RANGE;
    if (size > (is_range ? descriptor_size(object->head) : object->size))
        return false;
    /* An object that must stay one-time would use up addresses by shrinking and growing in turn. */
    bool shrinks_much = is_range ? size <= SMALL_MAX / 2 : !slot_suits(object->size, size);
    if (shrinks_much && site_is_complete(site_numbered(object_site(object))))
        return false;
    if (is_range)
        range_resize(object->head, size);
    return true;
}

/* The fast path of malloc, for an object that keeps its site. */
static void *take_from_same_site(const struct object *object, size_t size)
{
    if (size >= this_thread.fast_limit && (size >= policies.shortcut_limit || !this_thread.heap))
        return NULL;
    uint32_t site = object_site(object);
    if (!site_is_complete(site_numbered(site)))
        return NULL;
    return take_from_site(this_thread.heap, site_key_of(site, 0), size);
}

static bool move_contents(void *target, const struct object *object, size_t size)
{
    if (descriptor_kind(object->head) == KIND_RANGE && space_contains(target) &&
        descriptor_kind(descriptor_at(target)) == KIND_RANGE)
        return range_transfer(descriptor_at(target), object->head, size);
    if (object->head == &object_custom_head && size >= MIB) /* it has pages of its own */
        range_copy_and_purge(target, object->start, size);
    else
        memcpy(target, object->start, size);
    return true;
}

void *dispatch_reallocate(void *pointer, size_t size, const struct frame *frame)
{
    struct object object;
    find_live(OPERATION_REALLOC, pointer, frame, &object);
    if (size > REQUEST_MAX)
        return NULL;
    if (size == 0) {
        release(&object, frame);
        return NULL;
    }
    if (resize_in_place(&object, size + policies.spare_bytes)) {
        POLICIES_CALL(resized, &object, size);
        return pointer;
    }

    void *moved = take_from_same_site(&object, size);
    if (!moved)
        moved =
            dispatch_allocate(&(struct request){.size = size, .frame = frame, .moving = &object});
    if (!moved)
        return size + policies.spare_bytes <= object.size ? pointer : NULL;
    if (!move_contents(moved, &object, min_size(size, object.size)))
        return NULL;
    if (!fast_free(pointer))
        release(&object, frame);
    return moved;
}

bool dispatch_trim(size_t keep)
{
    if (this_thread.heap)
        bins_release(this_thread.heap);
    POLICIES_CALL(trim, );
    bool purged = hot_queue_trim(keep);
    purged |= purge_queue_flush();
    check_for_races();
    return purged;
}

/* In the order of lock.h. */
static void all_locks(lock_action *action)
{
    frame_rule_locks(action);
    action(&sites_lock);
    heaps_locks(action);
    once_locks(action);
    pool_locks(action);
    hot_queue_locks(action);
    purge_queue_locks(action);
    space_locks(action);
    meta_locks(action);
}

void dispatch_before_fork(void)
{
    /* Another handler may allocate, and a heap made then would not be locked. */
    heap_of_this_thread();
    POLICIES_CALL(before_fork, );
    all_locks(lock_take);
    lock_begin_fork();
}

/* The child leaves the heaps of the threads that vanished as they are. It can still free into
 * their buckets, as it could with an idle owner. */
void dispatch_after_fork(bool in_child)
{
    lock_end_fork();
    all_locks(lock_give);
    if (in_child) {
        signals_forked();
        report_forked();
    }
    POLICIES_CALL(after_fork, in_child);
}
