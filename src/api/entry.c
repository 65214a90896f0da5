#include "api/entry.h"

#include "api/start.h"

#include <errno.h>
#include <string.h>

void *entry_serve(struct request *request)
{
    void *object = library_ensure_started() ? dispatch_allocate(request) : NULL;
    if (UNLIKELY(!object))
        errno = ENOMEM;
    return object;
}

void *entry_serve_under(uint32_t parent, uintptr_t value, struct request request)
{
    if (request.size < this_thread.fast_limit && !request.alignment) {
        uint32_t key = table_lookup(table_view(&site_table), value, site_key_of(parent, STEP_SLOW));
        if (key & STEP_SLOW) /* a root, not a site */
            key = site_lookup(key, request.frame);
        struct bin *bin = fast_bin(this_thread.heap, key, request.size);
        void *object = bin ? fast_take(this_thread.heap, bin) : NULL;
        if (object || (bin && (object = dispatch_refill(bin))))
            return request.zero ? memset(object, 0, request.size) : object;
    }
    if (library_ensure_started())
        request.root = site_for_value(parent, value);
    return entry_serve(&request);
}

void *entry_allocate_slowly(size_t size, const struct frame *frame, struct bin *dry)
{
    void *object = dispatch_retry(size, frame, dry);
    return object ? object : entry_serve(&(struct request){.size = size, .frame = frame});
}

void *entry_allocate_zeroed_slowly(size_t size, const struct frame *frame, struct bin *dry)
{
    void *object = dispatch_retry(size, frame, dry);
    if (object)
        return memset(object, 0, size);
    return entry_serve(&(struct request){.size = size, .frame = frame, .zero = true});
}

void *entry_allocate_aligned(size_t size, size_t alignment, const struct frame *frame)
{
    struct request request = {.size = size, .alignment = alignment, .frame = frame};
    if (size < this_thread.fast_limit && !request_is_large(&request)) {
        struct heap *heap = this_thread.heap;
        uint32_t key = site_lookup(KEY_OF_STACK, frame);
        struct bin *bin = fast_bin(heap, key, request_padded_size(&request));
        void *object = bin && is_aligned(bin->slot_size, alignment) ? fast_take(heap, bin) : NULL;
        if (object)
            return object;
    }
    return entry_serve(&request);
}

static NOINLINE void *resize_slowly(void *pointer, size_t size, const struct frame *frame)
{
    library_ensure_started();
    void *object = dispatch_reallocate(pointer, size, frame);
    if (UNLIKELY(!object) && size)
        errno = ENOMEM;
    return object;
}

void *entry_resize(void *pointer, size_t size, const struct frame *frame)
{
    void *object = fast_resize(pointer, size);
    return LIKELY(object) ? object : resize_slowly(pointer, size, frame);
}

NOINLINE void entry_free_slowly(void *pointer)
{
    library_ensure_started();
    dispatch_free(pointer, THIS_FRAME);
    KEEP_FRAME();
}
