#include "policy/context/context.h"

#include <cling_compiler.h>

/* Rebuilt modules reach this by name, so it cannot be a field of this_thread. */
EXPORT __thread uint64_t cling_context __attribute__((tls_model("initial-exec")));

const struct policy_part *context_policy_start(enum policy policy)
{
    static const struct policy_part part = {.needs.contexts = true};
    return policy == POLICY_CONTEXT && options.pools ? &part : NULL;
}
