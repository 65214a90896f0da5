/* Where stopped_call_divert sends a thread; see arch/arch.h. It arrives with the result so far in
 * r11 and its own next instruction in rcx, which every system call overwrites anyway. */
#include "arch/x86_64/layout.h"

#include <cet.h>

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
.endm

/* To repeat a call, the kernel puts its number in rax and steps back over two bytes. If it has run
 * a signal handler, it does neither, and the call ends as it was. */
.macro landing name, undisturbed
0:  jmp \undisturbed
label \name
    .org 0b + 2
    mov %r11, %rax
    notrack jmp *%rcx
.endm

    .text
    .type finishing_stub, @function
finishing_stub:
    .cfi_startproc
    .cfi_def_cfa_offset 0
    .cfi_register %rip, %rcx
    landing finishing_again, 1f
    landing finishing_start, 2f

1:  mov %r11, %rax
    mov $1, %edx
    ret

2:  lea -STACK_RED_ZONE(%rsp), %rsp
    .cfi_adjust_cfa_offset STACK_RED_ZONE
    save %rcx
    .cfi_rel_offset %rip, 0
    save %rbp
    .cfi_rel_offset %rbp, 0

    /* A struct stopped_call. */
    .irp register, %r9, %r8, %r10, %rdx, %rsi, %rdi, %r11, %rax
    save \register
    .endr
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $512, %rsp
    and $-16, %rsp
    fxsave64 (%rsp)
    mov %rbp, %rdi
    call call_finish
    fxrstor64 (%rsp)
    mov %rbp, %rsp
    .cfi_def_cfa_register %rsp
    .irp register, %r11, %r11, %rdi, %rsi, %rdx, %r10, %r8, %r9
    restore \register
    .endr

    restore %rbp
    .cfi_restore %rbp
    restore %rcx
    .cfi_register %rip, %rcx
    lea STACK_RED_ZONE(%rsp), %rsp
    .cfi_adjust_cfa_offset -STACK_RED_ZONE
    notrack jmp *%rcx
    .cfi_endproc
    .size finishing_stub, . - finishing_stub

    .type finishing_system_call, @function
label finishing_system_call
    .cfi_startproc
    mov %rdi, %rax
    mov (%rsi), %rdi
    mov 16(%rsi), %rdx
    mov 24(%rsi), %r10
    mov 32(%rsi), %r8
    mov 40(%rsi), %r9
    mov 8(%rsi), %rsi
    syscall
label finishing_return
    xor %edx, %edx
    ret
    .cfi_endproc
    .size finishing_system_call, . - finishing_system_call

    .section .note.GNU-stack, "", @progbits
