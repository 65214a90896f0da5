#include "api/entry.h"

#include "api/rebind.h"
#include "api/start.h"
#include "base/needs.h"
#include "collect/collect.h"
#include "core/allocate.h"
#include "core/free.h"
#include "core/realloc.h"
#include "thread/release.h"

#include <errno.h>

void *entry_serve(struct request *request)
{
    void *object = NULL;
    if (library_ensure_started()) {
        rebind_before_request(request->frame);
        object = core_allocate(request);
    }
    if (UNLIKELY(!object))
        errno = ENOMEM;
    return object;
}

void *entry_serve_under(uint32_t parent, uintptr_t value, struct request request)
{
    if (!library_ensure_started())
        return entry_serve(&request);
    request.root = site_for_value(parent, value);
    struct shape shape = entry_shape(request.size, request.alignment);
    void *object = site_is_complete(request.root)
                       ? fast_allocate_at(shape, request.root)
                       : fast_allocate(shape, request.root->number, request.frame);
    if (!object)
        return entry_serve(&request);
    return request.zero ? memset(object, 0, request.size) : object;
}

static NOINLINE void *allocate_slowly(size_t size, size_t alignment, bool zero,
                                      const struct frame *frame)
{
    return entry_serve(
        &(struct request){.size = size, .alignment = alignment, .frame = frame, .zero = zero});
}

NOINLINE void *entry_allocate_slowly(size_t size, size_t alignment, bool zero,
                                     const struct frame *frame)
{
    void *object = alignment <= MIN_ALIGNMENT ? fast_allocate_rebuilt(size, frame) : NULL;
    if (!object)
        return allocate_slowly(size, alignment, zero, frame);
    return zero ? memset(object, 0, size) : object;
}

static NOINLINE void *resize_slowly(void *pointer, size_t size, const struct frame *frame)
{
    library_ensure_started();
    void *object = core_reallocate(pointer, size, frame);
    if (UNLIKELY(!object) && size)
        errno = ENOMEM;
    return object;
}

NOINLINE void *entry_resize(void *pointer, size_t size, const struct frame *frame)
{
    void *object = core_reallocate_quickly(pointer, size);
    return LIKELY(object) ? object : resize_slowly(pointer, size, frame);
}

static NOINLINE void free_by_policy(void *pointer)
{
    library_ensure_started();
    core_free(pointer, THIS_FRAME);
    if (UNLIKELY(needs.collector))
        collect_clear_stack();
    KEEP_FRAME();
}

NOINLINE void entry_free_slowly(void *pointer)
{
    if (!release_one_time_quickly(pointer))
        free_by_policy(pointer);
}
