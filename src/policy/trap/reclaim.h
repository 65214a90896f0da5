/* The collector's view of trapping objects. A dead window that no pointer reaches becomes vacant.
 */
#pragma once

#include "policy/policy.h"

extern HIDDEN const struct outside_objects trapping_objects;
