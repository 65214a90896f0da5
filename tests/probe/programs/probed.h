// The probe finds wrappers by rewriting the return address of a function that has allocated.
// A function under test begins with ALLOCATE(), and is called often enough for that to happen.
#pragma once

#include "cases.h"

#include <stdlib.h>

// With this many objects of this size, a site turns warm early on and is then used for a while.
enum { ROUNDS = 64, OBJECT_SIZE = 256 };

// How many calls found their return address rewritten. Every case reports it.
#ifdef __cplusplus
extern "C" size_t planted;
#else
extern size_t planted;
#endif

// Clang's builtin gives the frame pointer on x86-64, not the canonical frame address. On aarch64
// the slot is beside the saved frame pointer, and may be signed.
#if defined(__clang__) || defined(__aarch64__)
#define RETURN_SLOT ((void *volatile *)__builtin_frame_address(0) + 1)
#else
#define RETURN_SLOT ((void *volatile *)__builtin_dwarf_cfa() - 1)
#endif

#define ALLOCATE()                                                                                 \
    do {                                                                                           \
        void *return_address = *RETURN_SLOT;                                                       \
        void *allocated = malloc(OBJECT_SIZE);                                                     \
        CHECK(allocated);                                                                          \
        if (*RETURN_SLOT != return_address)                                                        \
            __atomic_fetch_add(&planted, 1, __ATOMIC_RELAXED);                                     \
        free(allocated);                                                                           \
    } while (0)
