/* Which rules a call falls under. Nothing here takes a lock or allocates. */
#pragma once

#include "rule/rule.h"

/* Adds to `set` the rules for the code that holds the call at a return address, and for the
 * function that it calls, if the instruction names that: one that ends in a jump to malloc is on no
 * stack. Returns whether there is any. */
bool rules_match(uintptr_t return_address, struct rule_set *set);
