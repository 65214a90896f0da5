#include "core/fork.h"

#include "policy/policy.h"
#include "report/report.h"
#include "report/signals.h"

/* Outermost first. */
static void all_locks(lock_action *action)
{
    frame_rule_locks(action);
    action(&sites_lock);
    allocator_locks(action);
}

/* Without other threads no lock is held, and taking them would only make both processes copy their
 * pages. */
static bool holds_locks;

void core_before_fork(void)
{
    /* Another handler may allocate, and a heap made then would not be locked. */
    heap_of_this_thread();
    POLICIES_CALL(before_fork, );
    if (process_is_threaded()) {
        all_locks(lock_take);
        lock_begin_fork();
        holds_locks = true;
    }
}

/* The child leaves the heaps of the threads that vanished as they are. It can still free into
 * their buckets, as it could with an idle owner. */
void core_after_fork(bool in_child)
{
    if (holds_locks) {
        holds_locks = false;
        lock_end_fork();
        all_locks(lock_give);
    }
    if (in_child) {
        if (this_thread.heap)
            heap_make_young(this_thread.heap, sites_count());
        signals_forked();
        report_forked();
    }
    POLICIES_CALL(after_fork, in_child);
}
