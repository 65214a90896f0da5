#include "kept.h"

#include <stdatomic.h>

#define PLACES 128
#define BUSY 1

static struct {
    _Atomic uintptr_t pointer; /* the only copy that a scan can see */
    _Atomic uint16_t site, thread;
    _Atomic bool is_past_end;
} places[PLACES];

void kept_add(struct birth object, size_t choice)
{
    size_t offsets[] = {0, object.size / 2, object.size};
    size_t offset = offsets[choice / PLACES % 3];
    size_t place = choice % PLACES;
    if (atomic_exchange(&places[place].pointer, BUSY) == BUSY)
        return;
    places[place].site = object.site;
    places[place].thread = object.thread;
    places[place].is_past_end = offset && offset == object.size;
    places[place].pointer = object.start + offset;
}

const char *kept_check(struct birth birth, enum reuse rule)
{
    for (size_t i = 0; i < PLACES; i++) {
        uintptr_t pointer = places[i].pointer;
        if (pointer - birth.start > birth.usable)
            continue;
        bool is_reached = pointer - places[i].is_past_end - birth.start < birth.usable;
        bool is_allowed = rule != REUSE_NEVER && places[i].site == birth.site &&
                          (rule == REUSE_BY_SITE || places[i].thread == birth.thread);
        if (is_reached && !is_allowed && pointer == places[i].pointer)
            return "a byte was handed out while a pointer to it was kept";
    }
    return NULL;
}
