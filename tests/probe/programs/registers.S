// A function that allocates but changes no register at all, and a caller that relies on it.

#ifdef __aarch64__
#define SCRATCH 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
#define VECTORS SCRATCH, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define SAVED_VECTORS 176
#define FRAME (SAVED_VECTORS + 32 * 16)

.macro  each_register operation
        .irp    n, SCRATCH
        \operation x\n, [sp, 16 + 8 * \n]
        .endr
        .irp    n, VECTORS
        \operation q\n, [sp, SAVED_VECTORS + 16 * \n]
        .endr
.endm

// Every register, with the return address at the bottom and a copy of it above.
.macro  enter
        .cfi_startproc
        sub     sp, sp, FRAME
        .cfi_adjust_cfa_offset FRAME
        stp     x30, x30, [sp]
        .cfi_rel_offset x30, 0
        each_register str
.endm

.macro  leave
        each_register ldr
        ldr     x30, [sp]
        add     sp, sp, FRAME
        .cfi_adjust_cfa_offset -FRAME
        .cfi_restore x30
        ret
        .cfi_endproc
.endm

        .text
saves_everything:
        enter
        mov     x0, 256
        bl      malloc
        bl      free
        ldp     x0, x1, [sp]
        cmp     x0, x1
        adrp    x0, planted
        ldr     x1, [x0, :lo12:planted]
        cinc    x1, x1, ne
        str     x1, [x0, :lo12:planted]
        leave

// Returns 0 if no register changed.
        .globl  call_function_that_saves_everything
call_function_that_saves_everything:
        enter
        .irp    n, VECTORS
        mov     x0, 0x500 + \n
        fmov    d\n, x0
        .endr
        .irp    n, SCRATCH
        mov     x\n, 0x700 + \n
        .endr

        bl      saves_everything

        .irp    n, SCRATCH
        cmp     x\n, 0x700 + \n
        b.ne    2f
        .endr
        .irp    n, VECTORS
        fmov    x0, d\n
        cmp     x0, 0x500 + \n
        b.ne    2f
        .endr
2:      cset    x0, ne
        str     x0, [sp, 16]
        leave
#else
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
#endif

        .section .note.GNU-stack, "", @progbits
