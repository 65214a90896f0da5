/* aarch64: stack frames. A call leaves the return address in x30, and a function saves that
 * anywhere in its frame: GCC near the bottom, Clang near the top. */
#pragma once

#include "arch/aarch64/layout.h"
#include "arch/aarch64/signing.h"

/* A copy of the entry point's frame record, whose own place says nothing of where the frame ends.
 */
struct frame {
    uintptr_t saved_frame_pointer;
    uintptr_t return_address;
    uintptr_t end;
};

#ifdef __clang__
#define THIS_FRAME_END __builtin_sponentry()
#else
#define THIS_FRAME_END __builtin_dwarf_cfa()
#endif

#define THIS_FRAME                                                                                 \
    (&(const struct frame){*(const uintptr_t *)__builtin_frame_address(0),                         \
                           (uintptr_t)__builtin_return_address(0), (uintptr_t)THIS_FRAME_END})

#define FRAME_WORDS_BITS 24
#define FRAME_SAVED_FP_BITS 8

/* Distances are in words. */
struct frame_rule {
    uint32_t size : FRAME_WORDS_BITS; /* from sp or fp to the frame's end */

    /* From the place of the return address to that of the caller's fp; zero if that is unchanged.
     */
    int32_t saved_fp : FRAME_SAVED_FP_BITS;

    uint32_t saved_return
        : FRAME_WORDS_BITS; /* below the frame's end; zero if it is still in x30 */
    uint32_t kind : 2;
    uint32_t signing : 2;
    bool is_pinned : 1;
    bool may_switch : 1;
};

struct frame_position {
    uintptr_t sp, fp;
    const uintptr_t *fp_slot;
    uintptr_t *return_slot;
    enum signing signing; /* of what that holds */
    bool is_interrupted;  /* so the return slot is the signal's copy of x30 */
};

ALWAYS_INLINE struct frame_position frame_caller(const struct frame *frame)
{
    return (struct frame_position){.sp = frame->end,
                                   .fp = frame->saved_frame_pointer,
                                   .fp_slot = &frame->saved_frame_pointer,
                                   .return_slot = (uintptr_t *)&frame->return_address,
                                   .signing = SIGNING_UNKNOWN};
}

ALWAYS_INLINE uintptr_t frame_base(const struct frame *frame)
{
    return frame->end - 2 * sizeof(uintptr_t);
}

static inline uint32_t frame_offset_of(const struct frame *frame, const uintptr_t *word)
{
    return word == &frame->saved_frame_pointer ? 0
                                               : (uint32_t)((uintptr_t)word - frame_base(frame));
}

ALWAYS_INLINE uintptr_t frame_word_at(const struct frame *frame, size_t offset)
{
    return offset ? *(const uintptr_t *)(frame_base(frame) + offset) : frame->saved_frame_pointer;
}

static inline size_t frame_links(const struct frame_position *position, struct frame_rule rule,
                                 const uintptr_t *links[FRAME_LINKS_MAX])
{
    links[0] = position->fp_slot;
    return rule.kind == FRAME_FRAME_POINTER;
}

ALWAYS_INLINE bool frame_step(struct frame_position *position, struct frame_rule rule,
                              frame_word_check *is_readable, void *context)
{
    uintptr_t end = (rule.kind == FRAME_STACK_POINTER ? position->sp : position->fp) +
                    rule.size * sizeof(uintptr_t);
    uintptr_t return_slot = end - rule.saved_return * sizeof(uintptr_t);
    uintptr_t fp_slot = return_slot + (uintptr_t)rule.saved_fp * sizeof(uintptr_t);
    if (rule.kind == FRAME_NONE || return_slot < position->sp || end < return_slot ||
        !(rule.saved_return ? is_readable(return_slot, context) : position->is_interrupted) ||
        (rule.saved_fp && (fp_slot < position->sp || !is_readable(fp_slot, context))))
        return false;
    if (rule.saved_fp) {
        position->fp_slot = (const uintptr_t *)fp_slot;
        position->fp = *position->fp_slot;
    }
    if (rule.saved_return)
        position->return_slot = (uintptr_t *)return_slot;
    position->sp = end;
    position->signing = (enum signing)rule.signing;
    position->is_interrupted = false;
    return true;
}

/* The slot must hold just what the unwind information says. A signature must also keep clear of
 * the bits by which an unwinder finds a stub, as it does not in a smaller address space. */
static inline bool frame_can_redirect(const struct frame_position *position)
{
    uintptr_t word = *position->return_slot;
    uintptr_t highest = (UINT64_C(1) << PROBE_ADDRESS_BITS) - 1;
    return position->signing != SIGNING_UNKNOWN && (uintptr_t)probe_stubs < highest &&
           word == address_sign(frame_word_strip(word), position->sp, position->signing) &&
           (position->signing == SIGNING_NONE || frame_word_strip(highest) == highest);
}

static inline void frame_redirect(const struct frame_position *position, uintptr_t address)
{
    *position->return_slot = address_sign(address, position->sp, position->signing);
}
