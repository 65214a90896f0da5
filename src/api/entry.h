/* What the entry points share. Each passes its own frame, which is where a site's path starts, so
 * these are inlined into them. */
#pragma once

#include "thread/fast.h"
#include "thread/request.h"

#include <string.h>

/* Evaluates a call that is given THIS_FRAME. */
#define IN_FRAME(call)                                                                             \
    __extension__({                                                                                \
        __auto_type result_ = (call);                                                              \
        KEEP_FRAME();                                                                              \
        result_;                                                                                   \
    })

/* Each of these sets errno to ENOMEM if it returns NULL for want of memory. For `parent` and
 * `value`, see site_for_value. */
void *entry_serve(struct request *request);
void *entry_serve_under(uint32_t parent, uintptr_t value, struct request request);
void *entry_allocate_slowly(size_t size, size_t alignment, bool zero, const struct frame *frame);
void *entry_resize(void *pointer, size_t size, const struct frame *frame);

void entry_free_slowly(void *pointer);

/* The shape of a request, or one that no fast path takes. The alignment is a power of two. */
ALWAYS_INLINE struct shape entry_shape(size_t size, size_t alignment)
{
    if (alignment <= MIN_ALIGNMENT)
        return (struct shape){size, MIN_ALIGNMENT};
    bool is_small = size <= SMALL_MAX && alignment <= BLOCK_SIZE;
    return LIKELY(is_small) ? shape_of(size, alignment) : (struct shape){SIZE_MAX, alignment};
}

/* The fast path alone. */
ALWAYS_INLINE void *entry_try(size_t size, size_t alignment, const struct frame *frame)
{
    return fast_allocate(entry_shape(size, alignment), SITE_STACK, frame);
}

ALWAYS_INLINE void *entry_allocate(size_t size, size_t alignment, const struct frame *frame)
{
    void *object = entry_try(size, alignment, frame);
    return LIKELY(object) ? object : IN_FRAME(entry_allocate_slowly(size, alignment, false, frame));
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

/* Declares `name` as another exported name for `target`. */
#if __has_attribute(copy)
#define ALIAS(name, target)                                                                        \
    EXPORT extern __typeof__(target) name __attribute__((alias(#target), copy(target)))
#else
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define ALIAS(name, target) EXPORT extern __typeof__(target) name __attribute__((alias(#target)))
#endif
