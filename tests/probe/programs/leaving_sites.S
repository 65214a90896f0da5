// leaving_sites: 4096 copies of `void site(void (*leave)(void *)) { leave(malloc(1024)); }`,
// where leave() never returns.

        .section .data.rel.ro, "aw"
        .balign 8
        .globl  leaving_sites
leaving_sites:
        .rept   4096
        .text
1:      .cfi_startproc
#ifdef __aarch64__
        stp     x0, x30, [sp, -16]!
        .cfi_adjust_cfa_offset 16
        .cfi_rel_offset x30, 8
        mov     x0, 1024
        bl      malloc
        ldr     x1, [sp]
        blr     x1
#else
        push    %rdi
        .cfi_adjust_cfa_offset 8
        mov     $1024, %edi
        call    malloc@PLT
        mov     %rax, %rdi
        call    *(%rsp)
#endif
        .cfi_endproc
        .section .data.rel.ro
        .quad   1b
        .endr

        .section .note.GNU-stack, "", @progbits
