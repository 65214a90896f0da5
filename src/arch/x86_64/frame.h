/* x86-64: stack frames. A frame ends with its return address, and the caller's stack pointer is
 * that end. */
#pragma once

#include "base/compiler.h"

/* What a function with a frame pointer pushes first. Its caller's frame begins right above. */
struct frame {
    uintptr_t saved_frame_pointer;
    uintptr_t return_address;
};

/* This forces the function to keep a frame pointer. */
#define THIS_FRAME ((const struct frame *)__builtin_frame_address(0))

struct frame_rule {
    /* From sp or fp to the frame's end. In a realigned frame, from fp to where the end is stored,
     * and the caller's fp is stored at fp. */
    int32_t offset;
    uint16_t saved_fp; /* how far below the frame's end the caller's fp lies; zero if unchanged */
    uint8_t kind : 2;
    bool is_pinned : 1;
    bool may_switch : 1;
};

struct frame_position {
    uintptr_t sp, fp;
    const uintptr_t *fp_slot;
    uintptr_t *return_slot;
};

ALWAYS_INLINE struct frame_position frame_caller(const struct frame *frame)
{
    return (struct frame_position){(uintptr_t)(frame + 1), frame->saved_frame_pointer,
                                   &frame->saved_frame_pointer,
                                   (uintptr_t *)&frame->return_address};
}

ALWAYS_INLINE uintptr_t frame_base(const struct frame *frame)
{
    return (uintptr_t)frame;
}

static inline uint32_t frame_offset_of(const struct frame *frame, const uintptr_t *word)
{
    return (uint32_t)((uintptr_t)word - (uintptr_t)frame);
}

ALWAYS_INLINE uintptr_t frame_word_at(const struct frame *frame, size_t offset)
{
    return *(const uintptr_t *)((const char *)frame + offset);
}

static inline size_t frame_links(const struct frame_position *position, struct frame_rule rule,
                                 const uintptr_t *links[FRAME_LINKS_MAX])
{
    links[0] = position->fp_slot;
    links[1] = (const uintptr_t *)(position->fp + (uintptr_t)rule.offset);
    return rule.kind == FRAME_STACK_POINTER ? 0 : rule.kind == FRAME_FRAME_POINTER ? 1 : 2;
}

ALWAYS_INLINE bool frame_step(struct frame_position *position, struct frame_rule rule,
                              frame_word_check *is_readable, void *context)
{
    uintptr_t end =
        (rule.kind == FRAME_STACK_POINTER ? position->sp : position->fp) + (uintptr_t)rule.offset;
    uintptr_t fp_slot = rule.saved_fp ? end - rule.saved_fp : 0;
    if (UNLIKELY(rule.kind == FRAME_REALIGNED)) {
        if (!is_readable(end, context))
            return false;
        end = *(const uintptr_t *)end;
        fp_slot = position->fp;
    }
    uintptr_t return_slot = end - sizeof(uintptr_t);
    if (rule.kind == FRAME_NONE || end <= position->sp || !is_readable(return_slot, context) ||
        (fp_slot && !is_readable(fp_slot, context)))
        return false;
    if (fp_slot) {
        position->fp_slot = (const uintptr_t *)fp_slot;
        position->fp = *position->fp_slot;
    }
    position->sp = end;
    position->return_slot = (uintptr_t *)return_slot;
    return true;
}

ALWAYS_INLINE uintptr_t frame_word_strip(uintptr_t word)
{
    return word;
}

static inline bool frame_can_redirect(const struct frame_position *position)
{
    (void)position;
    return true;
}

static inline void frame_redirect(const struct frame_position *position, uintptr_t address)
{
    *position->return_slot = address;
}
