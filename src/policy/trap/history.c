#include "policy/trap/history.h"

#include "policy/trap/window.h"
#include "space/meta.h"
#include "space/registry.h"

#include <string.h>

#define DEFAULT_FREES 1000000
#define DEFAULT_SAMPLED_FREES 16384

#define FREES_PER_TRACE 16
#define TRACES_MIN 4096

static struct registry frees, traces;
static size_t free_capacity, trace_capacity;
static size_t free_count;
static uint32_t last_trace;

/* By hash, the number of a trace that may be an equal one. It is twice the size of the ring. */
static uint32_t *trace_index;

bool history_start(bool only_samples)
{
    size_t usual = only_samples ? DEFAULT_SAMPLED_FREES : DEFAULT_FREES;
    free_capacity = options.history ? options.history : usual;
    /* A power of two keeps the ring's order when the numbers wrap. */
    trace_capacity = power_of_two_above(max_size(free_capacity / FREES_PER_TRACE, TRACES_MIN));
    trace_index = meta_allocate(2 * trace_capacity * sizeof *trace_index);
    return trace_index;
}

static size_t trace_hash(const struct trace *trace)
{
    uint64_t hash = trace->thread;
    for (size_t i = 0; i < trace->depth; i++)
        hash = (hash ^ trace->frames[i]) * GOLDEN_RATIO;
    return hash >> 32;
}

static struct trace **trace_place(uint32_t number)
{
    return registry_reach(&traces, number & (trace_capacity - 1), sizeof(struct trace *));
}

static bool trace_equals(const struct trace *kept, const struct trace *trace)
{
    return kept && kept->depth == trace->depth &&
           memcmp(kept, trace, trace_size(trace->depth)) == 0;
}

uint32_t history_add_trace(const struct trace *trace)
{
    /* One in the older half is added again, so that it outlasts this use by half a turn. */
    uint32_t *known = &trace_index[trace_hash(trace) & (2 * trace_capacity - 1)];
    if (last_trace - *known < trace_capacity / 2 && trace_equals(history_trace(*known), trace))
        return *known;
    uint32_t number = last_trace + (last_trace == UINT32_MAX ? 2 : 1);
    struct trace **place = trace_place(number);
    struct trace *copy = place ? meta_allocate(trace_size(trace->depth)) : NULL;
    if (!copy)
        return 0;
    struct trace *oldest = *place;
    *place = memcpy(copy, trace, trace_size(trace->depth));
    *known = last_trace = number;
    meta_free(oldest);
    return number;
}

const struct trace *history_trace(uint32_t number)
{
    return number && last_trace - number < trace_capacity ? *trace_place(number) : NULL;
}

void history_add_free(struct past_free event)
{
    struct past_free *place = registry_reach(&frees, free_count % free_capacity, sizeof event);
    if (place) {
        *place = event;
        free_count++;
    }
}

struct past_free *history_find_free(const char *address)
{
    size_t index = free_count % free_capacity;
    for (size_t left = min_size(free_count, free_capacity); left > 0; left--) {
        index = (index ? index : free_capacity) - 1;
        struct past_free *event = registry_at(&frees, (uint32_t)index, sizeof *event);
        if (pages_contain(pages_of(event->start, event->size), address))
            return event;
    }
    return NULL;
}
