/* What the rest of the library needs from a processor. A port is one more folder like
 * x86_64. */
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/frame.h"
#include "arch/x86_64/guarded.h"
#include "arch/x86_64/interrupted.h"
#include "arch/x86_64/machine.h"
#include "arch/x86_64/pointer.h"
#include "arch/x86_64/scan.h"
#else
#error "libcling has no port to this processor"
#endif
