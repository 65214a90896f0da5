// site_table: 4096 copies of `void site(size_t size, void **result) { *result = malloc(size); }`.
// In C they would take seconds to compile.

        .section .data.rel.ro, "aw"
        .balign 8
        .globl  site_table
site_table:

        .rept   4096
        .text
1:      .cfi_startproc
        push    %rsi
        .cfi_adjust_cfa_offset 8
        call    malloc@PLT
        pop     %rsi
        .cfi_adjust_cfa_offset -8
        mov     %rax, (%rsi)
        xor     %eax, %eax
        ret
        .cfi_endproc
        .section .data.rel.ro
        .quad   1b
        .endr

        .section .note.GNU-stack, "", @progbits
