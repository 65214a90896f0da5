/* -fcling=nullify: rebuilt code logs each pointer that it stores, and freeing an object invalidates
 * those that lead into it. It covers the objects in the heap's blocks; the others trap anyway. */
#pragma once

#include "policy/policy.h"

const struct policy_part *nullify_start(void);
