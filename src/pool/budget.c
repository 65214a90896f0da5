#include "pool/budget.h"

#include "os/log.h"
#include "os/options.h"
#include "os/process.h"
#include "space/space.h"

static size_t budget;
static _Atomic size_t charged;
static _Atomic bool spent;

void budget_start(void)
{
    budget = min_size(space.capacity, process_address_limit()) / 2;
    if (options.address_budget)
        budget = min_size(options.address_budget, space.capacity / 8 * 7);
}

void budget_charge(size_t size)
{
    TALLY(charged, size);
}

size_t budget_used(void)
{
    return LOAD(space.carved) + LOAD(charged);
}

bool budget_has_room(size_t size)
{
    return size <= budget - min_size(budget, budget_used());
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
