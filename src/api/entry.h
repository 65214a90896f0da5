/* What the entry points share. Each passes its own frame, which is where a site's path starts, so
 * these are inlined into them. */
#pragma once

#include "core/dispatch.h"
#include "thread/fast.h"

/* Each of these sets errno to ENOMEM if it returns NULL for want of memory. For `parent` and
 * `value`, see site_for_value. */
void *entry_serve(struct request *request);
void *entry_serve_under(uint32_t parent, uintptr_t value, struct request request);
void *entry_allocate_slowly(size_t size, const struct frame *frame, struct bin *dry);
void *entry_allocate_zeroed_slowly(size_t size, const struct frame *frame, struct bin *dry);
void *entry_allocate_aligned(size_t size, size_t alignment, const struct frame *frame);
void *entry_resize(void *pointer, size_t size, const struct frame *frame);

void entry_free_slowly(void *pointer);

ALWAYS_INLINE void *entry_allocate(size_t size, const struct frame *frame)
{
    struct bin *dry;
    void *object = fast_allocate(size, KEY_OF_STACK, frame, &dry);
    if (LIKELY(object))
        return object;
    object = entry_allocate_slowly(size, frame, dry);
    KEEP_FRAME();
    return object;
}

ALWAYS_INLINE void entry_free(void *pointer)
{
    if (UNLIKELY(!fast_free(pointer)) && pointer)
        entry_free_slowly(pointer);
}

/* The product, or a size that no request can have. */
ALWAYS_INLINE size_t entry_product(size_t count, size_t size)
{
    size_t product;
    return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

/* Evaluates a call that is given THIS_FRAME. */
#define IN_FRAME(call)                                                                             \
    __extension__({                                                                                \
        __auto_type result_ = (call);                                                              \
        KEEP_FRAME();                                                                              \
        result_;                                                                                   \
    })

/* Declares `name` as another exported name for `target`. */
#if __has_attribute(copy)
#define ALIAS(name, target)                                                                        \
    EXPORT extern __typeof__(target) name __attribute__((alias(#target), copy(target)))
#else
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define ALIAS(name, target) EXPORT extern __typeof__(target) name __attribute__((alias(#target)))
#endif
