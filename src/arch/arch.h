/* What the rest of the library needs from a processor. A port is one more folder with a
 * machine.h and the probe stubs. */
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/interrupted.h"
#include "arch/x86_64/machine.h"
#else
#error "libcling has no port to this processor"
#endif
