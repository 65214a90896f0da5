#include "policy/once/once.h"

#include "pool/budget.h"
#include "rule/rule.h"

/* Everything passes through the purge queue, and longer batches merge into fewer system calls. */
#define PURGE_BATCH_BYTES (4 * MIB)

/* The fast path runs on through a one-time bucket, and comes here for the next. */
static enum decision make_one_time(struct heap *heap, struct request *request, void **object)
{
    (void)heap, (void)object;
    if (request->site->policy != POLICY_ONCE)
        return DECISION_PASS;
    bool is_large = shape_is_large(request_shape(request));
    enum budget_verdict verdict = budget_check(is_large, request->size + request->alignment);
    /* With the collector, a small object's pool withholds it instead. */
    request->one_time |= verdict == BUDGET_OPEN && (is_large || !needs.collector);
    return verdict == BUDGET_REFUSED ? DECISION_FAIL : DECISION_PASS;
}

const struct policy_part *once_policy_start(enum policy policy)
{
    static const struct policy_part part = {.hooks.allocate = make_one_time,
                                            .needs.purge_batch_bytes = PURGE_BATCH_BYTES};
    if (policy != POLICY_ONCE && !rules_want(POLICY_ONCE))
        return NULL;
    budget_start();
    return &part;
}
