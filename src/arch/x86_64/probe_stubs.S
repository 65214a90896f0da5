/* The probe stubs. A probed function returns into its stub, which stores the two integer result
 * registers in its own record and jumps to the real return address. It changes no register, no
 * flag and no byte of the stack, so it suits every calling convention. */
#include "arch/x86_64/layout.h"

#include <cet.h>

#define DWARF_RSP 7
#define DWARF_RIP 16

/* Where a stub holds the distance from itself to its record. */
#define LITERAL 28

    .text
    .balign PROBE_STUB_SIZE
    .globl probe_stubs
    .hidden probe_stubs
    .type probe_stubs, @function
probe_stubs:
    .cfi_startproc simple

    /* libgcc tells frames apart by their CFA, and with CFA = rsp this one would pass for the
     * function that has just returned. So claim one word, and give it back to rsp. */
    .cfi_def_cfa DWARF_RSP, 8
    .cfi_escape 0x16, DWARF_RSP, 2 /* DW_CFA_val_expression: the CFA is on the stack */
    .cfi_escape 0x38, 0x1c         /* lit8, minus */

    /* The return address is the first word of the record. valgrind knows neither dup nor
     * deref_size, and would warn of them in every process. */
    .cfi_escape 0x10, DWARF_RIP, 17                 /* DW_CFA_expression */
    .rept 2
    .cfi_escape 0x70 + DWARF_RIP, 0                 /* breg: rip */
    .cfi_escape 0x09, 256 - PROBE_STUB_SIZE, 0x1a   /* const1s, and: the stub */
    .endr
    .cfi_escape 0x23, LITERAL - 4, 0x06             /* plus_uconst, deref: its last word */
    .cfi_escape 0x09, 32, 0x25                      /* const1s, shr: its literal */
    .cfi_escape 0x22                                /* plus: its record */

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
