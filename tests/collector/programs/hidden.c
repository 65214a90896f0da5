#include "hidden.h"

#include <stdlib.h>
#include <string.h>

// Far more than a bucket holds, and than a window or the tests' budgets do.
#define SMALL_TRIES 20000
#define LARGE_BYTES (256 * MIB)
#define SCANS 8

// A site's first objects get one-time memory, or under trap a window that other sites keep open.
#define FIRST_OBJECTS 160

static OPAQUE void clear_stack(void)
{
    char used[32 * KIB];
    explicit_bzero(used, sizeof used);
}

static OPAQUE hidden allocate(size_t size)
{
    void *object = allocate_at(1, size);
    CHECK(object);
    return (hidden){~(uintptr_t)object, size};
}

static OPAQUE void release(hidden object)
{
    free((void *)~object.inverted);
}

hidden hidden_allocate(size_t size)
{
    for (int i = 0; i < FIRST_OBJECTS; i++)
        release(allocate(size));
    hidden object = allocate(size);
    // A live neighbour's pointer would be one just past the object.
    for (int i = 0; i < 2; i++)
        release(allocate(size));
    clear_stack();
    return object;
}

static OPAQUE void reveal(hidden object, size_t offset, void *volatile *place)
{
    *place = (char *)~object.inverted + offset;
}

void hidden_reveal(hidden object, size_t offset, void *volatile *place)
{
    reveal(object, offset, place);
    clear_stack();
}

void hidden_free(hidden object)
{
    release(object);
    clear_stack();
}

bool hidden_comes_back(hidden object)
{
    size_t tries = object.size > 32 * KIB ? LARGE_BYTES / object.size : SMALL_TRIES;
    for (size_t i = 0; i < tries; i++) {
        if (i % (tries / SCANS) == 0) {
            clear_stack();
            cling_collect();
        }
        hidden next = allocate(object.size);
        release(next);
        if (next.inverted - object.inverted + object.size - 1 < 2 * object.size - 1)
            return true;
    }
    return false;
}

struct cling_stats statistics(void)
{
    struct cling_stats stats;
    cling_get_stats(&stats, sizeof stats);
    return stats;
}
