/* Tags: the words of an object that may say what type it has, such as a vtable pointer.
 *
 * Whatever an object holds, nothing here faults. A pointer is followed only to a live object of the
 * heap, which is never unmapped. One into a module is not followed, since another thread may be
 * unloading that; clingctl looks it up in the module's file. */
#pragma once

#include "pool/object.h"

#define TAGS_MAX 2
#define TAG_NAME_MAX 48

struct tag {
    uintptr_t address;
    unsigned word; /* of the object */

    /* For a class on the heap; NULL if `address` lies in a module. */
    const char *name;
    size_t name_size; /* how much of it can be read, if any; there may be no NUL in that */
};

/* Whether a program could have made a page of the object unreadable. */
bool tags_may_be_protected(const struct object *object);

/* Finds the tags in the first `size` bytes of a live object, and returns how many there are. If it
 * may be protected, the object must be the calling thread's to free. */
size_t tags_read(const struct object *object, size_t size, struct tag tags[TAGS_MAX]);
