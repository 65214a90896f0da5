// Prints each allocation's true call path beside the identity that it was given and its address.
#pragma once

#include "cases.h"
#include "cling_compiler.h"
#include "outside.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static __thread char path[256];
static __thread int path_length;

// Makes a call, which `letter` names in the path.
#define VIA(letter, call)                                                                          \
    do {                                                                                           \
        int length = path_length;                                                                  \
        path[path_length++] = (letter);                                                            \
        call;                                                                                      \
        path_length = length;                                                                      \
    } while (0)

// The object is not returned, so no wrapper walk can tell the callers apart.
#define ALLOCATE(letter)                                                                           \
    do {                                                                                           \
        void *object = malloc(256);                                                                \
        uint64_t identity = *(volatile uint64_t *)&cling_context;                                  \
        printf("%.*s%c %" PRIu64 " %p\n", path_length, path, letter, identity, object);            \
        free(object);                                                                              \
    } while (0)

// Often enough for a path to outgrow its one-time memory. The compiler cannot unroll it.
#define REPEAT for (size_t round = hide_size(40); round > 0; round--)
