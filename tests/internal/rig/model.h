/* The guarantee, stated apart from the library: it includes none of its headers. The model records
 * the first owner of every byte, and objects if the byte ever has another.
 *
 * It takes no lock. A byte's record is touched only on behalf of the object that holds the byte, so
 * ThreadSanitizer reports a race here if the heap passes memory on without ordering. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum reuse {
    REUSE_BY_SITE,   /* by an object of the same site and size class, at the same offset */
    REUSE_BY_THREAD, /* the same, and from the same thread */
    REUSE_NEVER,
    REUSE_FREELY, /* as far as this model goes; see kept.h */
};

struct birth {
    uintptr_t start;
    size_t size; /* that was asked for */
    size_t alignment;
    size_t usable;
    uint16_t site, thread;
};

void model_start(enum reuse rule);

/* Returns how the object breaks the guarantee, or NULL. */
const char *model_add(struct birth birth);

/* Call before the object is freed or reallocated. */
void model_remove(uintptr_t start);

/* Takes back a model_remove, for an object that realloc has left in place. */
const char *model_restore(uintptr_t start, size_t usable);

/* How many objects have been given bytes that had an owner. */
size_t model_reuses(void);
