/* x86-64: stack frames, and the step from one to its caller's. A frame ends with its return
 * address, and the caller's stack pointer is that end. */
#pragma once

#include "base/compiler.h"

/* libunwind's name for the frame pointer. */
#define UNWIND_FRAME_POINTER UNW_X86_64_RBP

/* What a function with a frame pointer pushes first. Its caller's frame begins right above. */
struct frame {
    uintptr_t saved_frame_pointer;
    uintptr_t return_address;
};

/* The frame of the enclosing function, which this forces to keep a frame pointer. */
#define THIS_FRAME ((const struct frame *)__builtin_frame_address(0))

/* Follows a call that was given THIS_FRAME, to stop the compiler from making it a tail call. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

enum frame_rule_kind {
    FRAME_NONE,          /* no unwind information, or none that can be used: stop here */
    FRAME_STACK_POINTER, /* the frame ends at sp + offset */
    FRAME_FRAME_POINTER, /* at fp + offset */
    FRAME_REALIGNED,     /* at the address stored at fp + offset; the caller's fp is stored at fp */
};

/* How to get from a function's frame, at one call in it, to its caller's. */
struct frame_rule {
    int32_t offset;
    uint16_t saved_fp; /* how far below the frame's end the caller's fp lies; zero if unchanged */
    uint8_t kind : 2;
    bool is_pinned : 1;  /* the probe must leave the call's return address alone */
    bool may_switch : 1; /* the function loads sp, so its frame may lie on another stack */
};

/* A function, stopped at a call: its registers as they will be when the call returns. */
struct frame_position {
    uintptr_t sp, fp;
    const uintptr_t *fp_slot; /* where `fp` was read */
    uintptr_t *return_slot;   /* of that call */
};

/* The caller of the function whose frame this is. */
ALWAYS_INLINE struct frame_position frame_caller(const struct frame *frame)
{
    return (struct frame_position){(uintptr_t)(frame + 1), frame->saved_frame_pointer,
                                   &frame->saved_frame_pointer,
                                   (uintptr_t *)&frame->return_address};
}

/* Every call leaves the stack aligned, so a function that finds it otherwise was jumped to. */
ALWAYS_INLINE bool frame_is_aligned(const struct frame_position *position)
{
    return position->sp % 16 == 0;
}

#define FRAME_LINKS_MAX 2

/* The words that a step follows as pointers. Given their values, its result is fixed. */
static inline size_t frame_links(const struct frame_position *position, struct frame_rule rule,
                                 const uintptr_t *links[FRAME_LINKS_MAX])
{
    links[0] = position->fp_slot;
    links[1] = (const uintptr_t *)(position->fp + (uintptr_t)rule.offset);
    return rule.kind == FRAME_STACK_POINTER ? 0 : rule.kind == FRAME_FRAME_POINTER ? 1 : 2;
}

typedef bool frame_word_check(uintptr_t address, void *context);

/* Moves to the caller. It reads no word that `is_readable` has not accepted, and that covers the
 * new return slot. Returns false, having changed nothing, if the rule does not lead up the stack.
 */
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
