#include "policy/once/once.h"

#include "pool/budget.h"
#include "rule/rule.h"
#include "thread/serve.h"

/* Everything passes through the purge queue, and longer batches merge into fewer system calls. */
#define PURGE_BATCH_BYTES (4 * MIB)

/* With the collector, a small object's pool withholds it. The pool may have room although the
 * budget has none, and takes no run beyond that. */
static enum decision serve_withheld(struct heap *heap, const struct request *request, void **object)
{
    size_t longest_run = BUCKET_BLOCKS_MAX * BLOCK_SIZE;
    for (int tries = 0; !(*object = request_serve(heap, request)); tries++)
        if (budget_has_room(false, longest_run) || tries == RECLAIMS_MAX ||
            !needs.reclaim_addresses(true))
            return budget_check(false, longest_run) == BUDGET_REFUSED ? DECISION_FAIL
                                                                      : DECISION_PASS;
    return DECISION_SERVED;
}

/* The fast path runs on through a one-time bucket, and comes here for the next. */
static enum decision make_one_time(struct heap *heap, struct request *request, void **object)
{
    if (request->site->policy != POLICY_ONCE)
        return DECISION_PASS;
    bool is_large = shape_is_large(request_shape(request));
    if (needs.collector && !is_large && !request->one_time && site_is_complete(request->site))
        return serve_withheld(heap, request, object);
    enum budget_verdict verdict = budget_check(is_large, request->size + request->alignment);
    request->one_time |= verdict == BUDGET_OPEN;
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
