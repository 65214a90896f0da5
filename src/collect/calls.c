#include "collect/calls.h"

#include "collect/transfers.h"
#include "collect/waits.h"
#include "os/module.h"

#include <errno.h>

/* Runtimes that call the kernel directly, as Go's does, may have no stack to spare. And an unwinder
 * would not find the diverted frame on a shadow stack. */
static bool can_divert(const struct user_regs_struct *registers)
{
    return module_is_libc(stopped_pc(registers)) && !machine_has_shadow_stack();
}

static bool needs_diverting(const struct user_regs_struct *registers,
                            const struct stopped_call *call)
{
    if (call->result != -EINTR && call->result <= 0)
        return false;
    if (stopped_call_is_finishing(registers))
        return true;
    return can_divert(registers) &&
           (call->result > 0 ? transfer_is_cut_short(call) : wait_kind(call) == WAIT_TIMED);
}

bool call_mend(struct user_regs_struct *registers)
{
    struct stopped_call call = stopped_call_of(registers);
    if (call.number < 0)
        return false;
    if (needs_diverting(registers, &call))
        stopped_call_divert(registers);
    else if (call.result == -EINTR && wait_kind(&call) == WAIT_ENDLESS)
        stopped_call_repeat(registers);
    else
        return false;
    return true;
}

long call_finish(const struct stopped_call *stopped)
{
    struct stopped_call call = *stopped;
    struct finishing_result result = {call.result, true};
    if (call.result == -EINTR)
        result = wait_finish(&call);
    call.result = result.value;
    return result.was_stopped && call.result > 0 ? transfer_finish(&call) : call.result;
}
