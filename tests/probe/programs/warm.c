// The least that makes the library read a frame rule, and the least that loads a plugin.
#include "probed.h"

#include <dlfcn.h>

OPAQUE static void allocate(void)
{
    ALLOCATE();
}

CASE(warm_a_site)
{
    for (int n = 0; n < ROUNDS; n++)
        allocate();
}

CASE(load_a_plugin)
{
    CHECK(dlopen(case_argument(0), RTLD_NOW));
}
