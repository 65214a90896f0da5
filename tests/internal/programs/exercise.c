/* Runs the workload on the internal library and prints what happened. A breach aborts. */
#include "exercise.h"

#include "arch/arch.h"
#include "collect/collect.h"
#include "kernel.h"
#include "model.h"
#include "pool/budget.h"
#include "space/space.h"

#include <string.h>
#include <sys/wait.h>

#define USAGE "usage: exercise sequence|faults|threads|contention CLING_OPTIONS [name=number...]"

void exercise_expect(size_t live)
{
    rig_verify();
    kernel_check_foreign();
    size_t found = rig_live_objects();
    /* If a move fails and its target cannot be mapped again, the heap must keep that from use. */
    size_t lost = kernel.fail_count > 1 ? LOAD(kernel.failed_moves) : 0;
    REQUIRE(found >= live && found <= live + lost,
            "the heap holds %zu objects, and the program %zu", found, live);
}

bool exercise_child_passed(int child)
{
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child, "no child");
    if (WIFSIGNALED(status))
        fprintf(stderr, "a child died: %s\n", strsignal(WTERMSIG(status)));
    return status == 0;
}

static size_t setting(char **words, const char *name, size_t otherwise)
{
    size_t length = strlen(name);
    for (; *words; words++) {
        if (strncmp(*words, name, length) == 0 && (*words)[length] == '=') {
            size_t value = strtoul(*words + length + 1, NULL, 0);
            **words = '\0';
            return value;
        }
    }
    return otherwise;
}

static struct plan read_plan(const char *settings, char **words)
{
    struct plan plan = {.options = settings};
    kernel.seed = plan.seed = setting(words, "seed", 1);
    plan.steps = setting(words, "steps", 1000);
    plan.foreign = setting(words, "foreign", 0);
    plan.threads = setting(words, "threads", 4);
    plan.rounds = setting(words, "rounds", 4);
    plan.child_threads = setting(words, "child_threads", 1);
    kernel.page_size = setting(words, "page_size", 0);
    kernel.address_bits = (unsigned)setting(words, "address_bits", 0);
    kernel.commit_limit = setting(words, "commit_limit", 0);
    kernel.is_old = setting(words, "old", 0);
    kernel.unmaps_first = setting(words, "unmaps_first", 0);
    kernel.is_locked = setting(words, "locked", 0);
    kernel.has_shadow_stack = setting(words, "shadow_stack", 0);
    kernel.fail_from = setting(words, "fail_from", 0);
    kernel.fail_count = setting(words, "fail_count", 0);
    for (; *words; words++)
        REQUIRE(!**words, "unknown setting %s", *words);
    return plan;
}

static void report(void)
{
    size_t probes = 0;
    while (probes < PROBE_COUNT && probe_records[probes].resume)
        probes++;
    printf("reuses=%zu refused_requests=%zu probes=%zu heap_end=%zu page_size=%zu\n",
           model_reuses(), items_refused(), probes, (size_t)space.base + LOAD(space.carved),
           vm_page_size);
    struct cling_stats stats = {0};
    collector_add_statistics(&stats);
    printf("scans=%zu failed_scans=%zu reclaimed=%zu addresses=%zu\n", stats.scans,
           stats.failed_scans, stats.reclaimed_bytes, addresses_used());
    printf("calls=%zu occupied=%zu purges=%zu moves=%zu renewals=%zu\n", LOAD(kernel.calls),
           LOAD(kernel.occupied), LOAD(kernel.purges), LOAD(kernel.moves), LOAD(kernel.renewals));
}

int main(int count, char **words)
{
    REQUIRE(count >= 3, USAGE);
    struct plan plan = read_plan(words[2], words + 3);
    if (strcmp(words[1], "faults") == 0) {
        exercise_faults(&plan);
        return 0;
    }
    if (strcmp(words[1], "threads") == 0)
        exercise_threads(&plan);
    else if (strcmp(words[1], "contention") == 0)
        exercise_contention(&plan);
    else if (strcmp(words[1], "sequence") == 0)
        exercise_sequence(&plan);
    else
        REQUIRE(false, USAGE);
    report();
    return 0;
}
