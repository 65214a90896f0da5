/* zero=1: objects are scrubbed when they are freed, so that a stale read finds nothing. */
#pragma once

void zero_policy_start(void);
