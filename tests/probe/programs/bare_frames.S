// Code without unwind information. It is position-independent, so that a copy can stand for the
// output of a JIT compiler.

        .text

// bool bare_call(size_t size, void *(*function)(size_t), void **result)
// Calls the function from a frame that is full of decoys: what looks like a return address in
// every word, and a frame pointer that leads nowhere. Returns whether the frame was left alone.
        .globl  bare_call, bare_call_end
bare_call:
#ifdef __aarch64__
        stp     x29, x30, [sp, -32]!
        stp     x19, x2, [sp, 16]
        mov     x19, x30
        .rept   4
        stp     x19, x19, [sp, -16]!
        .endr
        mov     x29, 0xdead0000
        blr     x1
        ldr     x2, [sp, 88]
        str     x0, [x2]
        ldr     x0, [sp, 72]
        cmp     x0, x19
        .rept   4
        ldp     x1, x2, [sp], 16
        ccmp    x1, x19, 0, eq
        ccmp    x2, x19, 0, eq
        .endr
        cset    w0, eq
        ldr     x19, [sp, 16]
        ldp     x29, x30, [sp], 32
#else
        push    %rbp
        push    %rbx
        push    %rdx
        mov     24(%rsp), %rbx
        .rept   8
        push    %rbx
        .endr
        mov     $0xdead0, %ebp
        call    *%rsi
        mov     64(%rsp), %rdx
        mov     %rax, (%rdx)
        mov     88(%rsp), %rax
        xor     %rbx, %rax
        .rept   8
        pop     %rcx
        xor     %rbx, %rcx
        or      %rcx, %rax
        .endr
        sete    %al
        pop     %rdx
        pop     %rbx
        pop     %rbp
#endif
        ret
bare_call_end:

        .section .note.GNU-stack, "", @progbits
