/* Assembly includes this too. */
#pragma once

#define PROBE_STUB_SIZE 32
#define PROBE_STUB_ENTRY 1

#define STACK_RED_ZONE 128
