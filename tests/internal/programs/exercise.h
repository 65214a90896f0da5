/* The ways in which `exercise` runs the workload. Each starts the library itself. */
#pragma once

#include "workload.h"

struct plan {
    const char *options; /* as in CLING_OPTIONS */
    size_t seed, steps;
    size_t foreign; /* whether to put other mappings in the heap's way */
    size_t threads, rounds;
    size_t child_threads; /* whether a forked child starts a thread */
};

/* One thread, with the verifier run every so often. */
void exercise_sequence(const struct plan *plan);

/* The same in one child for each system call that the library makes, failing from that one on. */
void exercise_faults(const struct plan *plan);

/* Threads that free each other's objects, fork, end and are replaced. */
void exercise_threads(const struct plan *plan);

/* Threads that do nothing but contend for the few buckets of one pool. */
void exercise_contention(const struct plan *plan);

/* Requires a sound heap with this many live objects. */
void exercise_expect(size_t live);

/* Waits for a child, and returns whether it exited with zero. */
bool exercise_child_passed(int child);
