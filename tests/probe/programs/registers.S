// A function that allocates but changes no register at all, and a caller that relies on it.

#define SCRATCH rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
#define VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define FRAME (16 + 16 * 16)

        .text
saves_everything:
        .cfi_startproc
        .irp    register, SCRATCH
        push    %\register
        .cfi_adjust_cfa_offset 8
        .endr
        sub     $(FRAME), %rsp
        .cfi_adjust_cfa_offset FRAME
        .irp    n, VECTORS
        movups  %xmm\n, 16 + 16 * \n(%rsp)
        .endr

        mov     FRAME + 9 * 8(%rsp), %rax
        mov     %rax, (%rsp)
        mov     $256, %edi
        call    malloc@PLT
        mov     %rax, %rdi
        call    free@PLT
        mov     FRAME + 9 * 8(%rsp), %rax
        cmp     %rax, (%rsp)
        je      1f
        incq    planted(%rip)

1:      .irp    n, VECTORS
        movups  16 + 16 * \n(%rsp), %xmm\n
        .endr
        add     $(FRAME), %rsp
        .cfi_adjust_cfa_offset -FRAME
        .irp    register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
        pop     %\register
        .cfi_adjust_cfa_offset -8
        .endr
        ret
        .cfi_endproc

// Returns 0 if no register changed.
        .globl  call_function_that_saves_everything
call_function_that_saves_everything:
        .cfi_startproc
        push    %rbx
        .cfi_adjust_cfa_offset 8
        .cfi_rel_offset rbx, 0
        .irp    n, VECTORS
        mov     $0x5100 + \n, %ebx
        movq    %rbx, %xmm\n
        .endr
        .set    mark, 0x7700
        .irp    register, SCRATCH
        mov     $mark, %\register
        .set    mark, mark + 1
        .endr

        call    saves_everything

        .set    mark, 0x7700
        .irp    register, SCRATCH
        cmp     $mark, %\register
        jne     2f
        .set    mark, mark + 1
        .endr
        .irp    n, VECTORS
        movq    %xmm\n, %rbx
        cmp     $0x5100 + \n, %rbx
        jne     2f
        .endr
2:      setne   %al
        movzbl  %al, %eax
        pop     %rbx
        .cfi_adjust_cfa_offset -8
        .cfi_restore rbx
        ret
        .cfi_endproc

        .section .note.GNU-stack, "", @progbits
