/* zero=1: objects are scrubbed when they are freed, so that a stale read finds nothing. */
#pragma once

#include "policy/policy.h"

const struct policy_part *zero_policy_start(void);
