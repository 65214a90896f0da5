#include "policy/once/once.h"

#include "os/options.h"
#include "policy/policy.h"
#include "pool/budget.h"
#include "space/purge_queue.h"

/* Everything passes through the purge queue, and longer batches merge into fewer system calls. */
#define PURGE_BATCH_BYTES (4 * MIB)

/* The fast path runs on through a one-time bucket, and comes here for the next. */
static enum decision make_one_time(struct heap *heap, struct request *request, void **object)
{
    (void)heap, (void)object;
    enum budget_verdict verdict = budget_check(request->size + request->alignment);
    request->one_time |= verdict == BUDGET_OPEN;
    return verdict == BUDGET_REFUSED ? DECISION_FAIL : DECISION_PASS;
}

void once_policy_start(void)
{
    static const struct hooks hooks = {.allocate = make_one_time};
    if (options.policy != POLICY_ONCE)
        return;
    policies_add(&hooks);
    purge_queue_batch_bytes = PURGE_BATCH_BYTES;
    heap_settings.sweep_rarely = true;
}
