#include "policy/trap/state.h"

#include "base/describe.h"
#include "os/log.h"
#include "os/options.h"

struct trap_state trap;

/* clingctl shows each name with a plus as a field of the statistics. */
DESCRIBE(VARIABLE("+trapping_objects", trap.trapping);
         VARIABLE("+untrapped_objects", trap.untrapped); VARIABLE("+trap_mappings", trap.mappings))

bool trap_can_map(size_t mappings)
{
    return trap.mappings + mappings <= options.trap_mappings;
}

void trap_note_untrapped(void)
{
    if (trap.untrapped++ == 0)
        log_message("trap_mappings is used up; some objects are now one-time, and will not trap");
}
