#include "policy/trap/history.h"

#include "policy/trap/window.h"

#include <string.h>

#define INDEX_SIZE (2 * HISTORY_TRACES)

struct history {
    uint32_t index[INDEX_SIZE]; /* by hash, the number of a trace that may be an equal one */
    struct trace traces[HISTORY_TRACES];
    struct past_free frees[HISTORY_FREES];
};

static struct history *history;
static uint32_t last_trace;
static size_t free_count;

bool history_start(void)
{
    history = vm_map(align_up(sizeof *history, vm_page_size));
    return history;
}

static size_t trace_hash(const struct trace *trace)
{
    uint64_t hash = trace->thread;
    for (size_t i = 0; i < trace->depth; i++)
        hash = (hash ^ trace->frames[i]) * 0x9e3779b97f4a7c15;
    return hash >> 32;
}

uint32_t history_add_trace(const struct trace *trace)
{
    /* One in the older half is added again, so that it outlasts this use by half a turn. */
    uint32_t *number = &history->index[trace_hash(trace) % INDEX_SIZE];
    if (*number && last_trace - *number < HISTORY_TRACES / 2 &&
        memcmp(history_trace(*number), trace, sizeof *trace) == 0)
        return *number;
    last_trace += last_trace == UINT32_MAX ? 2 : 1;
    history->traces[last_trace % HISTORY_TRACES] = *trace;
    return *number = last_trace;
}

const struct trace *history_trace(uint32_t number)
{
    bool is_kept = number && last_trace - number < HISTORY_TRACES;
    return is_kept ? &history->traces[number % HISTORY_TRACES] : NULL;
}

void history_add_free(struct past_free event)
{
    history->frees[free_count++ % HISTORY_FREES] = event;
}

const struct past_free *history_find_free(const char *address)
{
    for (size_t i = 0; i < min_size(free_count, HISTORY_FREES); i++) {
        const struct past_free *event = &history->frees[i];
        uintptr_t start = (uintptr_t)event->start;
        if ((uintptr_t)address >= align_down(start, SMALL_PAGE) &&
            (uintptr_t)address < align_up(start + usable_size_for(event->size), SMALL_PAGE))
            return event;
    }
    return NULL;
}
