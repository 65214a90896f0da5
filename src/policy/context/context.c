#include "policy/context/context.h"

#include "os/options.h"
#include "policy/policy.h"

void context_policy_start(void)
{
    if (options.policy != POLICY_CONTEXT || !options.pools)
        return;
    sites_set_context_depth((unsigned)options.context_depth);
    heap_settings.private_pools = true;
}
