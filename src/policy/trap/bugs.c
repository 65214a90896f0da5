#include "policy/trap/bugs.h"

#include "policy/trap/state.h"

/* One frame is too few, since it may be memcpy's. Whole stacks are too many, since one faulty
 * function has any number of callers. */
#define TELLING_FRAMES 8

SPARSE static _Atomic uint64_t signatures[BUGS_MAX];

/* A frame counts once, so the depth of a recursion makes no difference. */
static uint64_t add_frames(uint64_t hash, const struct trace *trace)
{
    for (size_t i = 0, used = 0; i < trace->depth && used < TELLING_FRAMES; i++) {
        size_t first = 0;
        while (trace->frames[first] != trace->frames[i])
            first++;
        if (first == i) {
            hash = (hash ^ hash >> 32 ^ trace->frames[i]) * GOLDEN_RATIO;
            used++;
        }
    }
    return hash;
}

size_t bugs_count(const struct trace *access, const struct trace *freed)
{
    TALLY(trap.stale_objects, 1);
    uint64_t signature = add_frames(add_frames(0, access), freed) | 1;
    for (size_t i = 0; i < BUGS_MAX; i++) {
        uint64_t known = 0;
        if (atomic_compare_exchange_strong(&signatures[i], &known, signature))
            return TALLY(trap.stale_reports, 1) + 1;
        if (known == signature)
            break;
    }
    TALLY(trap.stale_repeats, 1);
    return 0;
}
