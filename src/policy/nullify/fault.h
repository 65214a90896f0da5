/* Reports the use of an invalidated pointer. The handler that this installs also lets an
 * invalidation go on past a location that faults. */
#pragma once

#include "arch/arch.h"
#include "site/fault.h"

void fault_watch(void);

/* If free or realloc was given such a pointer, reports that and aborts. */
void fault_reject(enum operation operation, const void *pointer, const struct frame *frame);
