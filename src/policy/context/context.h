/* policy=context: objects share memory only if their site, size class, thread and next callers are
 * all the same. The callers lengthen the site's path, and the thread has pools of its own. */
#pragma once

#include "policy/policy.h"

/* For a program built with -fcling=context: its paths start at the thread's context word. `policy`
 * is the process's. */
const struct policy_part *context_policy_start(enum policy policy);
