/* Decides whether a function is a wrapper, by probing it. Until the verdict is in, small objects
 * from the call get one-time memory, and large ones provisional pools (see pools.h). */
#pragma once

#include "site/cursor.h"

/* Notes that the function at `cursor` has just been given an object, and probes it if the call has
 * been used enough to be worth that. Call with no lock held. */
void trial_observe(struct call *call, const struct cursor *cursor, const void *object, size_t size);

/* Notes that realloc has moved an object, which the probed function may yet return. Call with no
 * lock held. */
void trial_note_move(struct call *call, const void *from, const void *to, size_t size);

/* The verdict on a call, taking in any probe that has returned. Call with no lock held. */
enum verdict trial_verdict(struct call *call);
