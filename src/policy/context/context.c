#include "policy/context/context.h"

#include "os/options.h"
#include "policy/policy.h"

#include <cling_compiler.h>

/* Rebuilt modules reach this by name, so it cannot be a field of this_thread. */
EXPORT __thread uint64_t cling_context __attribute__((tls_model("initial-exec")));

void context_policy_start(void)
{
    if (options.policy != POLICY_CONTEXT || !options.pools)
        return;
    sites_set_context_depth((unsigned)options.context_depth);
    heap_settings.private_pools = true;
}

static void start_at_context(struct request *request)
{
    uint64_t word = cling_context;
    if (word == 0 || request->root || request->moving)
        return;
    request->root = site_for_value(SITE_CONTEXT, word);
    request->one_time |= (word & CLING_CONTEXT_ONE_TIME) != 0;
}

void context_policy_use_compiled(void)
{
    static const struct hooks hooks = {.prepare = start_at_context};
    if (options.policy != POLICY_CONTEXT || !options.pools)
        return;
    policies_add(&hooks);
    policies.uses_context_word = heap_settings.divert_allocations = true;
}
