/* Reports the use of an invalidated pointer. The handler that this installs also lets an
 * invalidation go on past a location that faults. */
#pragma once

void fault_watch(void);
