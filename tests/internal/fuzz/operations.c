/* libFuzzer target: each input is a script for the workload. CLING_OPTIONS picks the policy.
 *
 * The heap lives on from one input to the next, emptied and trimmed, so that the model also sees
 * reuse across inputs. A failure may therefore need its seed, and not only its last input. */
#include "core/free.h"
#include "workload.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct workload workload;
    static bool started;
    const char *settings = getenv("CLING_OPTIONS");
    started = started || items_start(settings ? settings : "");
    REQUIRE(started, "the library did not start");

    workload.script = data;
    workload.script_end = data + size;
    while (workload.script < workload.script_end)
        workload_step(&workload);
    rig_verify();
    REQUIRE(rig_live_objects() == workload_live_items(&workload), "the heap miscounts its objects");
    workload_clear(&workload);
    core_trim(0);
    return 0;
}
