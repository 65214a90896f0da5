/* policy=trap and sample=N: objects whose addresses fault once they are freed.
 *
 * An object has virtual pages of its own, in a *window*, and only the collector lets them be used
 * again. A small object shares physical pages with others: those form a *sheet*, and a window is a
 * *view* of one, in which each page serves at most one object. Larger objects have private pages.
 *
 *   area      the addresses, and what each window of them holds
 *   sheet     physical memory for small objects
 *   window    handing out pages, and closing them
 *   lane      which window and sheet an object goes to
 *   history   recent stacks and frees
 *   diagnosis the report
 *   recovery  going on after it, under on_trap=continue
 *   bugs      which reports are repeats
 *   fork      a copy of the sheets for the child
 *   reclaim   what the collector sees of all this
 *   sample    which objects trap under the other policies
 *
 * One lock covers all of it, system calls included. */
#pragma once

#include "policy/policy.h"

/* `policy` is the process's. If trapping is wanted and cannot be had, this says so. */
const struct policy_part *trap_policy_start(enum policy policy, bool by_rule);
