#include "pool/budget.h"

#include "os/log.h"
#include "os/options.h"
#include "os/process.h"
#include "space/space.h"

/* The least growth between two looks at the process's limits. */
#define REVIEW_STEP (2 * MIB)

static _Atomic size_t budget;
static _Atomic size_t review_at;
static _Atomic size_t charged;
static _Atomic bool spent;

void budget_start(void)
{
    if (options.address_budget)
        STORE(budget, min_size(options.address_budget, space.capacity / 8 * 7));
    else
        STORE(budget, min_size(space.capacity, process_address_limit()) / 2);
}

static bool fits(size_t size)
{
    size_t limit = LOAD(budget);
    return size <= limit - min_size(limit, budget_used());
}

/* A program may lower its limits as it runs, and must still have addresses left to go on in. */
static void budget_review(size_t size)
{
    size_t used = budget_used();
    if (options.address_budget || (used + size < LOAD(review_at) && fits(size)))
        return;
    STORE(review_at, used + max_size(used / 8, REVIEW_STEP));
    budget_start();
}

void budget_charge(size_t size)
{
    TALLY(charged, size);
}

size_t budget_used(void)
{
    return LOAD(space.carved) + space_small_bytes() + LOAD(charged);
}

bool budget_has_room(size_t size)
{
    budget_review(size);
    return fits(size);
}

enum budget_verdict budget_check(size_t size)
{
    if (LOAD(spent))
        return BUDGET_SPENT;
    if (budget_has_room(size))
        return BUDGET_OPEN;
    /* A request that fails anyway must not end the policy. */
    if (options.on_exhaustion == EXHAUSTION_FAIL || !vm_would_grant(size))
        return BUDGET_REFUSED;
    if (!atomic_exchange(&spent, true))
        log_message("the address budget is used up; continuing under policy=site");
    return BUDGET_SPENT;
}
