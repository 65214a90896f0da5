/* A coarse clock. Reading it makes no system call where the kernel has a vDSO. */
#pragma once

#include "base/compiler.h"

/* Wraps around, so only differences mean anything. */
uint32_t clock_milliseconds(void);

/* A fine one, which always makes a system call. */
uint64_t clock_microseconds(void);
