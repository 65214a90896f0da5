/* audit_path: counts every allocation at its site, and samples the objects' tags, in a file for
 * clingctl audit. It only watches, so it works beside any policy. Each process has a file of its
 * own, and counts only what it allocates itself. */
#pragma once

#include "policy/policy.h"

const struct policy_part *audit_policy_start(void);
