/* The latest distinct stacks and the latest frees. Both are rings, which grow as they fill, up to
 * a size that follows from the option `history`. All of this runs under the lock. */
#pragma once

#include "report/trace.h"

struct past_free {
    const char *start;
    size_t size : 63;
    size_t was_accessed : 1;   /* since the free, under on_trap=continue */
    uint32_t allocated, freed; /* traces */
};

/* Samples alone need less than sites that trap every object. Returns false if there is no memory.
 */
bool history_start(bool only_samples);

/* Returns a number for the trace, or zero if there is no memory to keep it. */
uint32_t history_add_trace(const struct trace *trace);

/* NULL if it has been forgotten. */
const struct trace *history_trace(uint32_t number);

void history_add_free(struct past_free event);

/* The free of the object whose pages hold `address`, or NULL. */
struct past_free *history_find_free(const char *address);
