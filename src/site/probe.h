/* The probe: a return address is replaced by a stub that records what the function returns.
 *
 * A slot is written only by the thread that is running below it, at a moment when it has just
 * walked there. Stubs are never reused, so the function may return late, twice, on another thread
 * or never. */
#pragma once

#include "arch/arch.h"

/* The probe whose stub `address` is, or NULL. */
static inline struct probe_record *probe_at(uintptr_t address)
{
    uintptr_t offset = address - (uintptr_t)probe_stubs;
    if (offset >= (size_t)PROBE_COUNT * PROBE_STUB_SIZE ||
        offset % PROBE_STUB_SIZE != PROBE_STUB_ENTRY)
        return NULL;
    return &probe_records[offset / PROBE_STUB_SIZE];
}

/* A return address as the program put it there. */
static inline uintptr_t probe_see_through(uintptr_t address)
{
    const struct probe_record *probe = probe_at(address);
    return probe ? probe->resume : address;
}

/* Whether this thread may rewrite the return slot of a position. */
bool probe_is_allowed(const struct frame_position *at);

/* Probes the function that returns to a position, sharing any probe that is there. Returns NULL
 * once the stubs have run out. */
struct probe_record *probe_plant(const struct frame_position *at);

/* Notes that a walk has come by a stub, in a return slot on this thread's live stack. A stub hides
 * the caller from the fast path, so one that keeps being in the way is taken out again. */
void probe_pass(const struct frame_position *at);

/* How many stubs have been used. */
size_t probes_planted(void);

/* Whether a probe that has returned saw a pointer to the object or into it. */
bool probe_saw(const struct probe_record *probe, uintptr_t start, size_t size);
