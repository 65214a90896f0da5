/* Drives the internal library the way src/api does, while the process keeps glibc's malloc. */
#pragma once

#include "base/compiler.h"

#include <stdio.h>
#include <stdlib.h>

/* Ends the process with a message. It works in any thread, and in a forked child. */
#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: ", __FILE__, __LINE__);                                        \
            fprintf(stderr, __VA_ARGS__);                                                          \
            fputc('\n', stderr);                                                                   \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

struct wish {
    uintptr_t site; /* a name; zero takes the site from the stack, as malloc does */
    size_t size;
    size_t alignment;
    bool zero;
};

/* Starts the heap with options in the form of CLING_OPTIONS. After false it may be tried again. */
bool rig_start(const char *settings);

void *rig_allocate(struct wish wish);
void *rig_malloc(uintptr_t site, size_t size);
void *rig_realloc(void *pointer, size_t size);
void rig_free(void *pointer);
size_t rig_usable_size(const void *pointer);

/* Runs the heap verifier, and ends the process if it finds a flaw. */
void rig_verify(void);

/* The objects that a walk of the heap finds live. */
size_t rig_live_objects(void);
