#include "core/start.h"

#include "collect/collect.h"
#include "os/module.h"
#include "os/stack.h"
#include "policy/audit/audit.h"
#include "policy/context/context.h"
#include "policy/nullify/nullify.h"
#include "policy/once/once.h"
#include "policy/trap/trap.h"
#include "policy/zero/zero.h"
#include "rule/rule.h"

bool core_start(struct rebuilt rebuilt, line_sink *complain)
{
    vm_start();
    size_classes_start();
    modules_start();
    stacks_start();
    if (!sites_start())
        return false;
    space_start();
    const struct policy_part *collector = collector_start();
    heaps_start();
    rules_start(complain);

    enum policy policy = (enum policy)options.policy;
    const struct policy_part *trap = trap_policy_start(policy, rules_want(POLICY_TRAP));
    if (!trap) {
        policy = policy == POLICY_TRAP ? POLICY_ONCE : policy;
        rules_replace_policy(POLICY_TRAP, POLICY_ONCE);
    }
    sites_set_default_policy(policy);

    /* In the order in which their hooks run. */
    const struct policy_part *const parts[] = {
        rebuilt.context ? context_policy_start(policy) : NULL,
        trap,
        once_policy_start(policy),
        audit_policy_start(),
        zero_policy_start(),
        rebuilt.nullify ? nullify_start() : NULL,
        collector,
    };
    _Static_assert(COUNT_OF(parts) <= HOOKS_MAX, "all may be wanted at once");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i]) {
            needs_add(&parts[i]->needs);
            policies.hooks[policies.count++] = &parts[i]->hooks;
            policies.outside = parts[i]->outside ? parts[i]->outside : policies.outside;
        }
    }
    return true;
}
