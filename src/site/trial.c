#include "site/trial.h"

#include "base/size_class.h"
#include "space/meta.h"

/* A call that has allocated less than this is left alone. */
#define WARM_BYTES KIB

/* A wrapper may fail, or keep a record for itself, so one return without the object proves little.
 */
#define MISSES_FOR_PLAIN 2

/* A function can return one object. One that allocates this many at one call keeps them. */
#define REPEATS_FOR_PLAIN 8

/* Allocations elsewhere after which a probe counts as lost, and the lost probes after which the
 * function counts as a wrapper. */
#define WAITS_FOR_LOST 16
#define LOSSES_FOR_WRAPPER 3

struct trial {
    struct probe_record *probe; /* or NULL between two */
    struct {
        uintptr_t start;
        size_t size;
    } objects[REPEATS_FOR_PLAIN]; /* that the probed function has been given */
    unsigned repeats, waits, misses, losses;
};

static void decide(struct call *call, enum verdict verdict)
{
    meta_free(call->trial);
    call->trial = NULL;
    PUBLISH(call->verdict, verdict);
}

static void take_result(struct call *call)
{
    struct trial *trial = call->trial;
    if (!trial || !trial->probe || !ACQUIRE(trial->probe->returned))
        return;
    for (unsigned i = 0; i < trial->repeats; i++) {
        if (probe_saw(trial->probe, trial->objects[i].start, trial->objects[i].size)) {
            decide(call, VERDICT_WRAPPER);
            return;
        }
    }
    trial->probe = NULL;
    if (++trial->misses == MISSES_FOR_PLAIN)
        decide(call, VERDICT_PLAIN);
}

enum verdict trial_verdict(struct call *call)
{
    if (ACQUIRE(call->verdict) == VERDICT_OPEN && LOAD(call->open_bytes) >= WARM_BYTES) {
        lock_acquire(&sites_lock);
        take_result(call);
        lock_release(&sites_lock);
    }
    return (enum verdict)ACQUIRE(call->verdict);
}

/* `at` is where the function returns to, by a slot that may be rewritten. */
static enum verdict trial_advance(struct trial *trial, const struct frame_position *at,
                                  uintptr_t object, size_t size)
{
    if (trial->probe && trial->probe != probe_at(frame_return_address(at))) {
        if (++trial->waits < WAITS_FOR_LOST)
            return VERDICT_OPEN;
        if (++trial->losses == LOSSES_FOR_WRAPPER)
            return VERDICT_WRAPPER;
        trial->probe = NULL;
    }
    if (!trial->probe) {
        trial->probe = probe_plant(at);
        trial->repeats = trial->waits = 0;
        if (!trial->probe)
            return VERDICT_WRAPPER;
    }
    trial->objects[trial->repeats].start = object;
    trial->objects[trial->repeats].size = size;
    return ++trial->repeats == REPEATS_FOR_PLAIN ? VERDICT_PLAIN : VERDICT_OPEN;
}

/* Virtual machines read the return slots of the native functions that they call, so only a return
 * into code with unwind information is rewritten. */
static bool may_rewrite(const struct frame_position *at)
{
    if (!probe_is_allowed(at))
        return false;
    struct call *caller = call_at(probe_see_through(frame_return_address(at)));
    struct frame_rule rule;
    return caller && call_frame_rule(caller, &rule) && rule.kind != FRAME_NONE && !rule.is_pinned;
}

static bool call_is_warm_after(struct call *call, size_t size)
{
    uint32_t bytes = (uint32_t)min_size(max_size(size, MIN_ALIGNMENT), WARM_BYTES);
    return LOAD(call->open_bytes) >= WARM_BYTES ||
           TALLY(call->open_bytes, bytes) + bytes >= WARM_BYTES;
}

void trial_observe(struct call *call, const struct cursor *cursor, const void *object, size_t size)
{
    if (!call_is_warm_after(call, size))
        return;
    struct frame_rule rule;
    if (!call_frame_rule(call, &rule))
        return;
    struct cursor caller = *cursor;
    bool is_reached = cursor_step(&caller, rule) && !caller.is_doubtful;
    /* What cannot be probed may be a wrapper. Taking it for one only separates more. */
    enum verdict verdict = is_reached && may_rewrite(&caller.at) ? VERDICT_OPEN : VERDICT_WRAPPER;

    lock_acquire(&sites_lock);
    take_result(call);
    if (LOAD(call->verdict) == VERDICT_OPEN) {
        if (verdict == VERDICT_OPEN && !call->trial)
            call->trial = meta_allocate(sizeof *call->trial);
        if (verdict == VERDICT_OPEN && call->trial)
            verdict = trial_advance(call->trial, &caller.at, (uintptr_t)object, size);
        if (verdict != VERDICT_OPEN)
            decide(call, verdict);
    }
    lock_release(&sites_lock);
}

void trial_note_move(struct call *call, const void *from, const void *to, size_t size)
{
    if (ACQUIRE(call->verdict) != VERDICT_OPEN || !call_is_warm_after(call, size))
        return;
    lock_acquire(&sites_lock);
    take_result(call); /* a function that has returned did so with the old address */
    struct trial *trial = call->trial;
    for (unsigned i = 0; trial && i < trial->repeats; i++) {
        if (trial->objects[i].start == (uintptr_t)from) {
            trial->objects[i].start = (uintptr_t)to;
            trial->objects[i].size = size;
        }
    }
    lock_release(&sites_lock);
}
