#include "collect/collect.h"

#include "collect/mark.h"
#include "collect/scan.h"
#include "collect/sweep.h"
#include "os/clock.h"
#include "os/describe.h"
#include "os/log.h"
#include "os/process.h"
#include "os/signal_calls.h"
#include "pool/budget.h"
#include "pool/runs.h"
#include "space/purge_queue.h"
#include "space/recycle.h"
#include "thread/tidy.h"

#include <string.h>

/* Withheld memory may pin this much, and this share of what a scan has to read. */
#define PINNED_MIN MIB
#define PINNED_SHARE 6

/* Long before the addresses end, their metadata would make a scan slow. */
#define ADDRESSES_SHARE 64

/* After a scan in vain, a request waits this many times as long before it tries another. */
#define FAILURE_PATIENCE 100

#define CLEARED_STACK (2 * KIB)

enum reason {
    FOR_PAGES,     /* what is reclaimed stays with its pool, if it has one */
    FOR_BUDGET,    /* the runs of the policies that use up addresses pass to other pools */
    FOR_ADDRESSES, /* so do all empty runs, or they go back to the kernel */
};

static struct {
    _Atomic uint64_t scans, failed_scans, pause, longest_pause, reclaimed, dangling;
} totals;

DESCRIBE(VARIABLE("scans", totals.scans); VARIABLE("failed_scans", totals.failed_scans);
         VARIABLE("pause_microseconds", totals.pause);
         VARIABLE("longest_pause_microseconds", totals.longest_pause);
         VARIABLE("reclaimed_bytes", totals.reclaimed); VARIABLE("dangling_bytes", totals.dangling))

/* When the next scan is due. These change with every lock held. */
static struct {
    _Atomic size_t pinned, addresses, budgets[2];
    _Atomic uint64_t not_before; /* by the fine clock */
} next = {.pinned = PINNED_MIN};

/* A child of vfork shares the memory of threads that it cannot see. */
static _Atomic long owner;

static size_t pinned_bytes(void)
{
    ptrdiff_t slots = LOAD(withheld_bytes);
    return (slots > 0 ? (size_t)slots : 0) + LOAD(recycling.withheld_metadata);
}

static size_t addresses_in_use(void)
{
    size_t used = addresses_used();
    return used - (LOAD(recycling.uses_vacant) ? min_size(LOAD(recycling.vacant_bytes), used) : 0);
}

static size_t addresses_allowed(void)
{
    return min_size(budget_process_limit(), space.capacity);
}

/* The use of addresses from which on they count as short. */
static size_t addresses_ample(void)
{
    size_t ample = min_size(addresses_allowed() / 2, space.capacity / ADDRESSES_SHARE);
    return options.address_budget ? min_size(ample, options.address_budget) : ample;
}

static void plan_next(enum reason reason, bool has_failed)
{
    size_t pinned = pinned_bytes();
    STORE(next.pinned, pinned + PINNED_MIN + (has_failed ? pinned : tally.scanned / PINNED_SHARE));
    if (reason == FOR_PAGES)
        return;
    size_t in_use = addresses_in_use();
    STORE(next.addresses,
          in_use + min_size(max_size(in_use, addresses_ample()) / 4, addresses_allowed() / 16));
    for (int is_large = 0; is_large < 2; is_large++)
        STORE(next.budgets[is_large], budget_used(is_large) + budget_size(is_large) / 8);
}

static void reclaim(enum reason reason)
{
    if (reason != FOR_PAGES)
        STORE(recycling.uses_vacant, true);
    size_t bytes = sweep(reason != FOR_PAGES);
    if (policies.outside)
        bytes += policies.outside->sweep(reason == FOR_ADDRESSES);
    if (reason == FOR_ADDRESSES && !needs.mapped_heap)
        space_unmap_vacant();
    STORE(totals.dangling, tally.dangling);
    TALLY(totals.reclaimed, bytes);
}

/* Every lock is held. Returns NULL or what went wrong. */
static const char *scan_and_reclaim(enum reason reason, bool stack_is_plain)
{
    static const enum cold_spans cold[] = {[FOR_PAGES] = COLD_NONE,
                                           [FOR_BUDGET] = COLD_OF_WITHHOLDING_POOLS,
                                           [FOR_ADDRESSES] = COLD_ALL};
    uint64_t start = clock_microseconds();
    purge_queue_flush();
    const char *failure = process_id() == LOAD(owner) ? scan(cold[reason], stack_is_plain)
                                                      : "the process was not made by fork()";
    if (!failure)
        reclaim(reason);
    plan_next(reason, failure);

    uint64_t pause = clock_microseconds() - start;
    STORE(next.not_before, failure ? start + FAILURE_PATIENCE * pause : 0);
    TALLY(totals.pause, pause);
    STORE(totals.longest_pause, max_size(LOAD(totals.longest_pause), pause));
    TALLY(*(failure ? &totals.failed_scans : &totals.scans), 1);
    return failure;
}

static void tell_of_failure(const char *failure)
{
    static _Atomic bool has_told;
    char line[160];
    struct text text = TEXT_IN(line);
    text_add(&text, "the collector reclaims nothing while ");
    text_add(&text, failure);
    if (!atomic_exchange(&has_told, true))
        log_message(line);
}

static uint64_t attempts(void)
{
    return LOAD(totals.scans) + LOAD(totals.failed_scans);
}

enum urgency {
    IN_GOOD_TIME, /* another thread's scan will do instead */
    AT_ONCE,
};

/* Returns the bytes that this scan and others have reclaimed since the call. */
static NOINLINE size_t collect(enum reason reason, enum urgency urgency)
{
    if (LOAD(lock_forker) == thread_identity())
        return 0;
    uint64_t attempts_before = attempts();
    uint64_t reclaimed_before = LOAD(totals.reclaimed);
    if (reason != FOR_PAGES) {
        heaps_reclaim();
        pools_trim(0);
    }
    bool stack_is_plain = urgency == AT_ONCE && scan_stack_is_plain();

    if (policies.outside)
        policies.outside->lock();
    lock_acquire(&sites_lock); /* pools are merged under it */
    allocator_locks(lock_take);
    /* Only now, since a runtime may have stopped a lock's holder by a signal, and want this thread
     * too. */
    signal_mask mask = signal_set_mask(SIGNALS_THAT_CAN_WAIT);
    lock_begin_fork();
    const char *failure = urgency == AT_ONCE || attempts() == attempts_before
                              ? scan_and_reclaim(reason, stack_is_plain)
                              : NULL;
    size_t reclaimed = LOAD(totals.reclaimed) - reclaimed_before;
    lock_end_fork();
    allocator_locks(lock_give);
    lock_release(&sites_lock);
    if (policies.outside)
        policies.outside->unlock();
    signal_set_mask(mask);

    if (failure)
        tell_of_failure(failure);
    collect_clear_stack();
    return reclaimed;
}

static bool budget_is_short(bool is_large)
{
    size_t used = budget_used(is_large);
    return used > LOAD(next.budgets[is_large]) && used >= budget_size(is_large) / 4 * 3 &&
           !budget_is_spent(is_large);
}

/* The reason for a scan that is to win addresses. */
static enum reason shortage(void)
{
    return addresses_in_use() >= addresses_allowed() / 2 ? FOR_ADDRESSES : FOR_BUDGET;
}

void collect_if_due(void)
{
    if (addresses_in_use() >= max_size(LOAD(next.addresses), addresses_ample()) ||
        budget_is_short(false) || budget_is_short(true))
        collect(shortage(), IN_GOOD_TIME);
    else if (pinned_bytes() >= LOAD(next.pinned))
        collect(FOR_PAGES, IN_GOOD_TIME);
}

static bool collect_unless_futile(enum reason reason)
{
    return clock_microseconds() >= LOAD(next.not_before) && collect(reason, AT_ONCE);
}

static bool collect_for_budget(bool is_vital)
{
    static _Atomic uint64_t not_before;
    uint64_t start = clock_microseconds();
    if (!is_vital && start < LOAD(not_before))
        return false;
    bool has_reclaimed = collect_unless_futile(shortage());
    if (!has_reclaimed)
        STORE(not_before, start + FAILURE_PATIENCE * (clock_microseconds() - start));
    return has_reclaimed;
}

bool collect_for_want_of(size_t size)
{
    /* A size far beyond all that there is to reclaim is no sign of a shortage. */
    return size / 16 <= addresses_used() && size < addresses_allowed() &&
           collect_unless_futile(FOR_ADDRESSES);
}

size_t collect_now(void)
{
    return collect(FOR_PAGES, AT_ONCE);
}

NOINLINE void collect_clear_stack(void)
{
    char used[CLEARED_STACK];
    explicit_bzero(used, sizeof used);
}

void collector_add_statistics(struct cling_stats *stats)
{
    stats->scans = LOAD(totals.scans);
    stats->failed_scans = LOAD(totals.failed_scans);
    stats->pause_microseconds = LOAD(totals.pause);
    stats->longest_pause_microseconds = LOAD(totals.longest_pause);
    stats->reclaimed_bytes = LOAD(totals.reclaimed);
    stats->dangling_bytes = LOAD(totals.dangling);
}

static void after_fork(bool in_child)
{
    if (in_child)
        STORE(owner, process_id());
}

const struct policy_part *collector_start(void)
{
    static const struct policy_part part = {
        .hooks.after_fork = after_fork,
        .needs = {.collector = true, .reclaim_addresses = collect_for_budget},
    };
    if (!options.collect)
        return NULL;
    if (!scan_start()) {
        log_message("the collector is off: there is no memory for it");
        options.collect = false;
        return NULL;
    }
    budget_start();
    STORE(owner, process_id());
    return &part;
}
