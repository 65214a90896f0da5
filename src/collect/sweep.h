/* Takes back the suspects that a complete scan has not reached. The threads run again, but every
 * lock is still held. */
#pragma once

#include "collect/suspects.h"

/* Slots go back to their pool. So do runs, unless there is none or `vacates`. Returns the bytes. */
size_t sweep(bool vacates);
