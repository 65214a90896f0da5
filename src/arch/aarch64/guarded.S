/* See arch/arch.h. None of these touches the stack, so one piece of code can return for them all. */

.macro function name
    .globl \name
    .hidden \name
    .type \name, %function
\name:
    hint 34 // bti c
.endm

    .text
    .p2align 6
    .cfi_startproc
function guarded_start

function guarded_load
    ldr x0, [x0]
    ret

function guarded_replace
1:  ldaxr x3, [x0]
    cmp x3, x1
    b.ne guarded_failure
    stlxr w3, x2, [x0]
    cbnz w3, 1b
    mov w0, 1
    ret

function guarded_replace_byte
1:  ldaxrb w3, [x0]
    cmp w3, w1, uxtb
    b.ne guarded_failure
    stlxrb w3, w2, [x0]
    cbnz w3, 1b
    mov w0, 1
    ret

function guarded_failure
    mov x0, 0
    ret
    .cfi_endproc

    .section .note.GNU-stack, "", %progbits
