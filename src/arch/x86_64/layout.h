/* The layout that the probe stubs and their C side agree on. Assembly includes this too. */
#pragma once

#define PROBE_COUNT 8192
#define PROBE_STUB_SIZE 32

/* An unwinder looks up the byte before a return address, so a stub starts with one spare. */
#define PROBE_STUB_ENTRY 1

#define PROBE_RECORD_SIZE 32
#define PROBE_RECORD_RESULTS 8
#define PROBE_RECORD_RETURNED 24
