#include "policy/policy.h"

struct policies policies;
