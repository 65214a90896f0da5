#include "policy/context/context.h"

#include <cling_compiler.h>

/* Rebuilt modules reach this by name, so it cannot be a field of this_thread. */
EXPORT __thread uint64_t cling_context __attribute__((tls_model("initial-exec")));

static void start_at_context(struct request *request)
{
    uint64_t word = cling_context;
    if (word == 0 || request->root || request->moving)
        return;
    request->root = site_for_value(SITE_CONTEXT, word);
    request->one_time |= (word & CLING_CONTEXT_ONE_TIME) != 0;
}

const struct policy_part *context_policy_start(enum policy policy)
{
    static const struct policy_part part = {.hooks.prepare = start_at_context,
                                            .needs.prepared_request = true};
    return policy == POLICY_CONTEXT && options.pools ? &part : NULL;
}
