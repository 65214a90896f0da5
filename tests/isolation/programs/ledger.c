#include "ledger.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

#include "shape.h"

enum { CAPACITY = 1 << 20 };

struct entry {
    uintptr_t start, end;
    int type;
};

static struct entry entries[CAPACITY];
static atomic_size_t count;

void *claim(void *object, size_t size, int type)
{
    size_t index = atomic_fetch_add(&count, 1);
    if (!object || index >= CAPACITY)
        abort();
    entries[index] = (struct entry){(uintptr_t)object, (uintptr_t)object + size, type};
    return object;
}

static int by_start_then_type(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->type - b->type;
}

void ledger_report(const char *label)
{
    size_t objects = count, shared = 0, shifted = 0, reused = 0;
    struct entry previous = {0}, furthest = {0};
    uintptr_t end_of_other_types = 0; /* Of the types other than that of `furthest`. */
    uintptr_t end_of_lower_starts = 0;

    qsort(entries, objects, sizeof *entries, by_start_then_type);
    for (size_t i = 0; i < objects; i++) {
        struct entry entry = entries[i];
        if (entry.start != previous.start)
            end_of_lower_starts = furthest.end;
        shared += entry.start < (entry.type == furthest.type ? end_of_other_types : furthest.end);
        shifted += entry.start < end_of_lower_starts;
        reused += entry.start == previous.start && entry.type == previous.type;
        previous = entry;

        struct entry shorter = entry;
        if (entry.end > furthest.end) {
            shorter = furthest;
            furthest = entry;
        }
        if (shorter.type != furthest.type && shorter.end > end_of_other_types)
            end_of_other_types = shorter.end;
    }
    printf("%s objects=%zu shared=%zu shifted=%zu reused=%zu\n", label, objects, shared, shifted,
           reused);
    fflush(stdout);
}
