#include "policy/trap/state.h"

#include "os/log.h"
#include "os/options.h"

struct trap_state trap;

void trap_lock(void)
{
    if (LOAD(lock_forker) == thread_identity())
        return;
    lock_acquire(&trap.lock);
    STORE(trap.holder, thread_identity());
}

void trap_unlock(void)
{
    if (LOAD(lock_forker) == thread_identity())
        return;
    STORE(trap.holder, 0);
    lock_release(&trap.lock);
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
