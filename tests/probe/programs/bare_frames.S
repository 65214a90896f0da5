// Code without unwind information. It is position-independent, so that a copy can stand for the
// output of a JIT compiler.

        .text

// bool bare_call(size_t size, void *(*function)(size_t), void **result)
// Calls the function from a frame that is full of decoys: what looks like a return address in
// every word, and a frame pointer that leads nowhere. Returns whether the frame was left alone.
        .globl  bare_call, bare_call_end
bare_call:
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
        ret
bare_call_end:

        .section .note.GNU-stack, "", @progbits
