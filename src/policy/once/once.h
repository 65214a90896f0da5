/* policy=once: no address is handed out twice, for as long as the address budget lasts. */
#pragma once

#include "policy/policy.h"

/* `policy` is the process's. */
const struct policy_part *once_policy_start(enum policy policy);
