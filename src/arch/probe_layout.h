/* The layout that the probe stubs and their C side agree on. Assembly includes this too. */
#pragma once

#define PROBE_COUNT 8192

#define PROBE_RECORD_SIZE 32
#define PROBE_RECORD_RESULTS 8
#define PROBE_RECORD_RETURNED 24

/* The DWARF of the stubs' unwind information. */
#define CFA_EXPRESSION 0x10
#define OP_DEREF 0x06
#define OP_CONST1S 0x09
#define OP_CONST4U 0x0c
#define OP_DUP 0x12
#define OP_DROP 0x13
#define OP_AND 0x1a
#define OP_PLUS 0x22
#define OP_PLUS_UCONST 0x23
#define OP_SHL 0x24
#define OP_SHR 0x25
#define OP_BRA 0x28
#define OP_EQ 0x29
#define OP_BREG 0x70
#define OP_BREGX 0x92
