/* Assembly includes this too. */
#pragma once

#define PROBE_STUB_SIZE 16
#define PROBE_STUB_ENTRY 8

/* The stubs' unwind information takes a signature off by keeping this many bits. */
#define PROBE_ADDRESS_BITS 48
