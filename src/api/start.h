/* Start-up. Any entry point may be the first call, before any constructor. */
#pragma once

#include "base/compiler.h"

extern HIDDEN _Atomic bool library_is_ready;

COLD bool library_start(void);

/* Returns false if there is not even memory to start with. */
static inline bool library_ensure_started(void)
{
    return LIKELY(ACQUIRE(library_is_ready)) || library_start();
}
