#include "site/probe.h"

#include "os/options.h"

#define PASSES_MAX 64

static _Atomic size_t planted;

bool probe_is_allowed(void)
{
    return options.probe && !machine_has_shadow_stack();
}

struct probe_record *probe_plant(uintptr_t *slot)
{
    struct probe_record *probe = probe_at(*slot);
    if (probe)
        return probe;
    size_t index = TALLY(planted, 1);
    if (index >= PROBE_COUNT)
        return NULL;
    probe_records[index].resume = *slot;
    atomic_signal_fence(memory_order_release); /* a profiler may unwind at any instruction */
    *slot = (uintptr_t)probe_stubs + index * PROBE_STUB_SIZE + PROBE_STUB_ENTRY;
    return &probe_records[index];
}

uintptr_t probe_read_slot(uintptr_t *slot)
{
    struct probe_record *probe = probe_at(*slot);
    if (!probe)
        return *slot;
    if (TALLY(probe->passes, 1) >= PASSES_MAX)
        *slot = probe->resume;
    return probe->resume;
}

bool probe_saw(const struct probe_record *probe, uintptr_t start, size_t size)
{
    return LOAD(probe->results[0]) - start <= size || LOAD(probe->results[1]) - start <= size;
}
