/* Frame rules: how to get from a function's frame, at one call in it, to its caller's. libunwind
 * reads a rule from the module's unwind information once; using it then takes a load or two. */
#pragma once

#include "arch/arch.h"
#include "os/lock.h"

/* Allows rules to be read. Call before there are threads. */
void frame_rules_start(void);

/* Reads the rule at a return address, and the start of the function there. Returns false if it
 * cannot for now: before frame_rules_start, or if this thread is inside libunwind already. Call
 * with no lock held. */
bool frame_rule_read(uintptr_t return_address, struct frame_rule *rule, uintptr_t *function);

/* The same, for a function that a signal has stopped at any instruction. */
bool frame_rule_read_interrupted(uintptr_t instruction, struct frame_rule *rule);

void frame_rule_locks(lock_action *action);
