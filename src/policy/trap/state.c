#include "policy/trap/state.h"

#include "os/log.h"
#include "os/options.h"

struct trap_state trap;

bool trap_can_map(size_t mappings)
{
    return trap.mappings + mappings <= options.trap_mappings;
}

void trap_note_untrapped(void)
{
    if (trap.untrapped++ == 0)
        log_message("trap_mappings is used up; some objects are now one-time, and will not trap");
}
