/* The probe stubs; see arch/arch.h. Each is a fixed word, the distance to its record, and a call of
 * the code that they share. A return has just used x30, so that is free, and a stub leaves by a
 * return too, since that needs no landing pad. */
#include "arch/aarch64/layout.h"
#include "arch/probe_layout.h"

#define DWARF_LINK 30
#define DWARF_SP 31
#define DWARF_PC 32

/* No instruction looks like this. */
#define FIXED_WORD 0x00c11a90
#define FIXED_WORD_BYTES 0x90, 0x1a, 0xc1, 0x00
#define LITERAL 4

/* To find the record, an unwinder must tell which stub it is in. libgcc's, libunwind and gdb have
 * that in x30, perhaps still signed, and libgcc's aborts if it is asked for the program counter.
 * LLVM's has the program counter, and leaves in x30 some other return address. */
#define KEEP_LOW(bits) OP_CONST1S, 64 - bits, OP_SHL, OP_CONST1S, 64 - bits, OP_SHR
#define ITS_STUB OP_CONST1S, 256 - PROBE_STUB_SIZE, OP_AND
#define MINUS_ONE 0x7f /* after the stub's call, x30 is its end */
#define STUB_BY_LINK OP_BREG + DWARF_LINK, MINUS_ONE, KEEP_LOW(PROBE_ADDRESS_BITS), ITS_STUB
#define IS_A_STUB OP_DUP, OP_DEREF, KEEP_LOW(32), OP_CONST4U, FIXED_WORD_BYTES, OP_EQ
#define ELSE_BY_PC OP_BRA, 7, 0, OP_DROP, OP_BREGX, DWARF_PC, 0, ITS_STUB
#define ITS_RECORD OP_DUP, OP_DEREF, OP_CONST1S, 32, OP_SHR, OP_PLUS

    /* Apart from the other code, so that a process which runs no stub maps fewer pages. */
    .section .stubs, "ax", %progbits
    .balign PROBE_STUB_SIZE
    .globl probe_stubs
    .hidden probe_stubs
    .type probe_stubs, %function
probe_stubs:
    .cfi_startproc simple

    /* A stub has no frame, so it shares its stack pointer with the real caller. Exceptions pass it
     * as long as that caller does not catch them; see site/pinned.c. */
    .cfi_def_cfa DWARF_SP, 0

    /* The return address is a place in the record: libunwind writes a landing pad over it. */
    .cfi_escape CFA_EXPRESSION, DWARF_LINK, 41
    .cfi_escape STUB_BY_LINK, IS_A_STUB, ELSE_BY_PC, ITS_RECORD

    .set offset, 0
    .rept PROBE_COUNT
    .long FIXED_WORD
    .long probe_records + offset + LITERAL - . /* data lies above text, so this is positive */
    hint 36 // bti j, for hand-written code that returns by a jump
    bl record_results
    .set offset, offset + PROBE_RECORD_SIZE
    .endr

record_results:
    stp x16, x17, [sp, -16]!
    .cfi_def_cfa_offset 16
    sub x16, x30, PROBE_STUB_SIZE
    ldr w17, [x16, LITERAL]
    add x16, x16, x17
    stp x0, x1, [x16, PROBE_RECORD_RESULTS]
    ldr x30, [x16]
    .cfi_same_value DWARF_LINK
    add x16, x16, PROBE_RECORD_RETURNED
    mov w17, 1
    stlrb w17, [x16]
    ldp x16, x17, [sp], 16
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc
    .size probe_stubs, . - probe_stubs

    .section .note.GNU-stack, "", %progbits
