/* See arch/arch.h. None of these touches the stack, so one piece of code can return for them all. */
#include <cet.h>

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
.endm

    .text
    .p2align 6
    .cfi_startproc
function guarded_start

function guarded_load
    mov (%rdi), %rax
    ret

function guarded_replace
    mov %rsi, %rax
    lock cmpxchg %rdx, (%rdi)
    sete %al
    ret

function guarded_replace_byte
    mov %esi, %eax
    lock cmpxchg %dl, (%rdi)
    sete %al
    ret

function guarded_failure
    xor %eax, %eax
    ret
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
