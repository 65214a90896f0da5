/* The latest distinct stacks and the latest frees, in rings of a fixed size. All of this runs under
 * the lock. */
#pragma once

#include "report/trace.h"

#define HISTORY_TRACES 4096
#define HISTORY_FREES 16384

struct past_free {
    const char *start;
    size_t size;
    uint32_t allocated, freed; /* traces */
};

/* Returns false if there is no memory. */
bool history_start(void);

/* Returns a number for the trace, which is never zero. */
uint32_t history_add_trace(const struct trace *trace);

/* NULL if it has been forgotten. */
const struct trace *history_trace(uint32_t number);

void history_add_free(struct past_free event);

/* The free of the object whose pages hold `address`, or NULL. */
const struct past_free *history_find_free(const char *address);
