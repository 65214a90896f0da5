/* Faults: those of the sweep, which goes on, and the use of an invalidated pointer. */
#pragma once

void fault_watch(void);
