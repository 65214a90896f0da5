/* aarch64: signed return addresses. A function that is built with -mbranch-protection may put a
 * signature in the top bits of its return address, made from one of two keys and the caller's stack
 * pointer. The signature has few bits and may be zero, so only unwind information tells for sure.
 *
 * The instructions here are hints, which do nothing on a processor that does not sign. */
#pragma once

#include "base/compiler.h"

enum signing { SIGNING_NONE, SIGNING_KEY_A, SIGNING_KEY_B, SIGNING_UNKNOWN };

ALWAYS_INLINE uintptr_t frame_word_strip(uintptr_t word)
{
    register uintptr_t x30 __asm__("x30") = word;
    __asm__("hint 7 // xpaclri" : "+r"(x30));
    return x30;
}

static inline uintptr_t address_sign(uintptr_t address, uintptr_t sp, enum signing signing)
{
    register uintptr_t x17 __asm__("x17") = address;
    register uintptr_t x16 __asm__("x16") = sp;
    if (signing == SIGNING_KEY_A)
        __asm__("hint 8 // pacia1716" : "+r"(x17) : "r"(x16));
    else if (signing == SIGNING_KEY_B)
        __asm__("hint 10 // pacib1716" : "+r"(x17) : "r"(x16));
    return x17;
}

/* libunwind before 1.7 gives up at the operation that says where signing begins and ends, and no
 * version tells the key. So both are read here, and the operation is hidden from it. */
struct unwind_notes {
    enum signing signing;             /* at the instruction */
    const unsigned char *start, *end; /* of the function's operations */
    const unsigned char *next;        /* one of them, near the last that libunwind read */
};

void signing_read(struct unwind_notes *notes, const unsigned char *header, const void *entries,
                  size_t count, uintptr_t instruction);
uint64_t signing_hide(struct unwind_notes *notes, const unsigned char *place, uint64_t word);

static inline void unwind_notes_read(struct unwind_notes *notes, const void *header,
                                     const void *entries, size_t count, uintptr_t instruction)
{
    signing_read(notes, header, entries, count, instruction);
}

static inline uint64_t unwind_notes_filter(struct unwind_notes *notes, uintptr_t address,
                                           uint64_t word)
{
    bool overlaps =
        address + sizeof word > (uintptr_t)notes->start && address < (uintptr_t)notes->end;
    return overlaps ? signing_hide(notes, (const unsigned char *)address, word) : word;
}
