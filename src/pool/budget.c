#include "pool/budget.h"

#include "base/needs.h"
#include "os/describe.h"
#include "os/log.h"
#include "os/options.h"
#include "os/process.h"
#include "space/space.h"

#include <sys/resource.h>

/* A request for more than this share of a budget does not count as having spent it. */
#define SPENT_SHARE 4

static struct {
    _Atomic size_t used;
    _Atomic bool is_spent;
} budgets[2]; /* small, large */

static _Atomic bool told_of_size;
static _Atomic size_t used_outside;
static _Atomic size_t address_limit, data_limit;

DESCRIBE(VARIABLE("small_used", budgets[0].used); VARIABLE("small_spent", budgets[0].is_spent);
         VARIABLE("large_used", budgets[1].used); VARIABLE("large_spent", budgets[1].is_spent);
         VARIABLE("too_large", told_of_size); VARIABLE("used_outside", used_outside);
         VARIABLE("address_limit", address_limit); VARIABLE("data_limit", data_limit))

void budget_start(void)
{
    STORE(address_limit, process_limit(RLIMIT_AS));
    STORE(data_limit, process_limit(RLIMIT_DATA));
}

void budget_note_limit(int resource, size_t bytes)
{
    if (resource == RLIMIT_AS || resource == RLIMIT_DATA)
        STORE(*(resource == RLIMIT_AS ? &address_limit : &data_limit), bytes);
}

size_t budget_process_limit(void)
{
    return min_size(LOAD(address_limit), LOAD(data_limit));
}

/* Under a limit the two budgets together are half of it, of which either may take most.
 * clingctl/live/budget.py does the same sum. */
size_t budget_size(bool is_large)
{
    size_t most = space.capacity / (is_large ? 4 : 2);
    if (options.address_budget)
        return min_size(options.address_budget, most + most / 4);
    size_t half = budget_process_limit() / 2;
    return min_size(most,
                    half - min_size(max_size(LOAD(budgets[!is_large].used), half / 4), half / 2));
}

static size_t budget_left(bool is_large)
{
    size_t size = budget_size(is_large);
    return size - min_size(size, LOAD(budgets[is_large].used));
}

void budget_charge(bool is_large, size_t size)
{
    TALLY(budgets[is_large].used, size);
}

void budget_charge_outside(bool is_large, size_t size)
{
    budget_charge(is_large, size);
    TALLY(used_outside, size);
}

void budget_refund(bool is_large, size_t size)
{
    TALLY(budgets[is_large].used, -size);
}

size_t budget_used(bool is_large)
{
    return LOAD(budgets[is_large].used);
}

bool budget_is_spent(bool is_large)
{
    return LOAD(budgets[is_large].is_spent);
}

size_t addresses_used(void)
{
    return LOAD(space.carved) + space_small_bytes() + LOAD(used_outside);
}

bool budget_has_room(bool is_large, size_t size)
{
    return size <= budget_left(is_large);
}

static bool is_too_large(bool is_large, size_t size)
{
    return is_large && size > budget_size(true) / SPENT_SHARE;
}

static bool budget_make_room(bool is_large, size_t size)
{
    bool is_vital = options.on_exhaustion == EXHAUSTION_FAIL || !is_too_large(is_large, size);
    for (int tries = 0; !budget_has_room(is_large, size); tries++)
        if (!needs.reclaim_addresses || size > budget_size(is_large) || tries == RECLAIMS_MAX ||
            !needs.reclaim_addresses(is_vital))
            return budget_has_room(is_large, size);
    return true;
}

enum budget_verdict budget_check(bool is_large, size_t size)
{
    if (LOAD(budgets[is_large].is_spent))
        return BUDGET_SPENT;
    if (budget_has_room(is_large, size) || budget_make_room(is_large, size))
        return BUDGET_OPEN;
    /* A request that fails anyway needs no message. */
    if (options.on_exhaustion == EXHAUSTION_FAIL || !vm_would_grant(size))
        return BUDGET_REFUSED;
    if (is_too_large(is_large, size)) {
        if (!atomic_exchange(&told_of_size, true))
            log_message(
                "a request is too large for the address budget; such objects get policy=site");
    } else if (!atomic_exchange(&budgets[is_large].is_spent, true)) {
        log_message("the address budget is used up; continuing under policy=site");
    }
    return BUDGET_SPENT;
}
