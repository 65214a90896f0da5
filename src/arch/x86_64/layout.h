/* The layout that the probe stubs and their C side agree on. Assembly includes this too. */
#pragma once

#define PROBE_COUNT 8192
#define PROBE_STUB_SIZE 32

/* An unwinder looks up the byte before a return address, so a stub starts with one spare. */
#define PROBE_STUB_ENTRY 1

/* To an unwinder a stub is two frames. No instruction starts at the second one's address. */
#define PROBE_STUB_SECOND_FRAME 31

#define PROBE_RECORD_SIZE 40
#define PROBE_RECORD_RESULTS 8
#define PROBE_RECORD_RETURNED 24
#define PROBE_RECORD_SECOND_FRAME 32
