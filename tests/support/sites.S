// site_table: 4096 copies of `void site(size_t size, void **result) { *result = malloc(size); }`.
// In C they would take seconds to compile.

        .section .data.rel.ro, "aw"
        .balign 8
        .globl  site_table
site_table:

        .rept   4096
        .text
1:      .cfi_startproc
#ifdef __aarch64__
        stp     x1, x30, [sp, -16]!
        .cfi_adjust_cfa_offset 16
        .cfi_rel_offset x30, 8
        bl      malloc
        ldp     x1, x30, [sp], 16
        .cfi_adjust_cfa_offset -16
        .cfi_restore x30
        str     x0, [x1]
        mov     x0, 0
#else
        push    %rsi
        .cfi_adjust_cfa_offset 8
        call    malloc@PLT
        pop     %rsi
        .cfi_adjust_cfa_offset -8
        mov     %rax, (%rsi)
        xor     %eax, %eax
#endif
        ret
        .cfi_endproc
        .section .data.rel.ro
        .quad   1b
        .endr

        .section .note.GNU-stack, "", @progbits
