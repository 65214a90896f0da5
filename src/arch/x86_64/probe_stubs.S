/* The probe stubs; see arch/arch.h. */
#include "arch/probe_layout.h"
#include "arch/x86_64/layout.h"

#include <cet.h>

#define DWARF_RSP 7
#define DWARF_RIP 16

/* Where a stub holds the distance from itself to its record. */
#define LITERAL 28

/* valgrind knows neither dup nor deref_size, and warns of them in every process. */
#define THE_STUB OP_BREG + DWARF_RIP, 0, OP_CONST1S, 256 - PROBE_STUB_SIZE, OP_AND
#define THE_LITERAL THE_STUB, OP_PLUS_UCONST, LITERAL - 4, OP_DEREF, OP_CONST1S, 32, OP_SHR

    /* Apart from the other code, so that a process which runs no stub maps fewer pages. */
    .section .stubs, "ax", @progbits
    .balign PROBE_STUB_SIZE
    .globl probe_stubs
    .hidden probe_stubs
    .type probe_stubs, @function
probe_stubs:
    .cfi_startproc simple

    /* A stub has no frame, so it shares its stack pointer with the real caller. Exceptions pass it
     * as long as that caller does not catch them; see site/pinned.c. */
    .cfi_def_cfa DWARF_RSP, 0

    /* The return address is a place in the record: libunwind writes a landing pad over it. */
    .cfi_escape CFA_EXPRESSION, DWARF_RIP, 17
    .cfi_escape THE_STUB, THE_LITERAL, OP_PLUS

    .set offset, 0
    .rept PROBE_COUNT
0:  nop
    movq %rax, probe_records + offset + PROBE_RECORD_RESULTS(%rip)
    movq %rdx, probe_records + offset + PROBE_RECORD_RESULTS + 8(%rip)
    movb $1, probe_records + offset + PROBE_RECORD_RETURNED(%rip)
    jmp *probe_records + offset(%rip)
    .long probe_records + offset + LITERAL - . /* data lies above text, so this is positive */
    .if . - 0b != PROBE_STUB_SIZE
    .error "a stub has the wrong size"
    .endif
    .set offset, offset + PROBE_RECORD_SIZE
    .endr

    .cfi_endproc
    .size probe_stubs, . - probe_stubs

    .section .note.GNU-stack, "", @progbits
