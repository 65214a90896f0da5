#include "policy/trap/state.h"

#include "os/describe.h"
#include "os/log.h"
#include "os/options.h"

struct trap_state trap;

/* clingctl shows each name with a plus as a field of the statistics. */
DESCRIBE(VARIABLE("+trapping_objects", trap.trapping);
         VARIABLE("+untrapped_objects", trap.untrapped); VARIABLE("+trap_mappings", trap.mappings);
         VARIABLE("+stale_objects", trap.stale_objects);
         VARIABLE("+stale_reports", trap.stale_reports);
         VARIABLE("+stale_repeats", trap.stale_repeats))

/* From before the thread takes the lock until after it lets go, which `holder` falls short of. */
static _Thread_local bool is_near_lock __attribute__((tls_model("initial-exec")));

static void acquire(void)
{
    lock_acquire(&trap.lock);
    STORE(trap.holder, thread_identity());
    atomic_signal_fence(memory_order_seq_cst);
}

void trap_unlock_in_handler(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    STORE(trap.holder, 0);
    lock_release(&trap.lock);
}

void trap_lock(void)
{
    if (LOAD(lock_forker) == thread_identity())
        return;
    is_near_lock = true;
    atomic_signal_fence(memory_order_seq_cst);
    acquire();
}

void trap_unlock(void)
{
    if (LOAD(lock_forker) == thread_identity())
        return;
    trap_unlock_in_handler();
    atomic_signal_fence(memory_order_seq_cst);
    is_near_lock = false;
}

bool trap_lock_in_handler(void)
{
    uintptr_t holder = LOAD(trap.holder);
    if (holder == thread_identity() || (!holder && is_near_lock && LOAD(trap.lock.state)))
        return false;
    acquire();
    return true;
}

bool trap_can_map(size_t mappings)
{
    return trap.mappings + mappings <= options.trap_mappings;
}

void trap_note_untrapped(void)
{
    if (trap.untrapped++ == 0)
        log_message("trap_mappings is used up; some objects are now one-time, and will not trap");
}
