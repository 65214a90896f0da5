#include "site/probe.h"

#include "base/bits.h"
#include "os/describe.h"
#include "os/options.h"

#define PASSES_MAX 64

/* Interpreters keep a value's type in the bits above an address. */
#define UNTAGGED (((uintptr_t)1 << HEAP_ADDRESS_BITS) - 1)

SPARSE struct probe_record probe_records[PROBE_COUNT];
static _Atomic size_t planted;

DESCRIBE(VARIABLE("probes", planted))

bool probe_is_allowed(const struct frame_position *at)
{
    return options.probe && !machine_has_shadow_stack() && frame_can_redirect(at);
}

struct probe_record *probe_plant(const struct frame_position *at)
{
    struct probe_record *probe = probe_at(frame_return_address(at));
    if (probe)
        return probe;
    size_t index = TALLY(planted, 1);
    if (index >= PROBE_COUNT)
        return NULL;
    probe_records[index].resume = frame_return_address(at);
    atomic_signal_fence(memory_order_release); /* a profiler may unwind at any instruction */
    frame_redirect(at, (uintptr_t)probe_stubs + index * PROBE_STUB_SIZE + PROBE_STUB_ENTRY);
    return &probe_records[index];
}

void probe_pass(const struct frame_position *at)
{
    struct probe_record *probe = probe_at(frame_return_address(at));
    if (TALLY(probe->passes, 1) >= PASSES_MAX && frame_can_redirect(at))
        frame_redirect(at, probe->resume);
}

size_t probes_planted(void)
{
    return min_size(LOAD(planted), PROBE_COUNT);
}

bool probe_saw(const struct probe_record *probe, uintptr_t start, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(probe->results); i++)
        if ((LOAD(probe->results[i]) & UNTAGGED) - start <= size)
            return true;
    return false;
}
