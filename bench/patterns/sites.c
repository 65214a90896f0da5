/* Many allocation sites. They are written in assembly because a compiler takes long over so many
 * functions, and might fold them into one. */
#include "patterns.h"

enum { SITE_SIZE = 32 };

/* Each is void site(size_t size, void **result), and leaves no pointer in a result register. */
extern const char first_site[];
__asm__(".pushsection .text\n"
        ".balign 32\n"
        "first_site:\n"
        ".rept 4096\n"
        "    .cfi_startproc\n"
        "    push %rsi\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    call malloc@PLT\n"
        "    pop %rsi\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    mov %rax, (%rsi)\n"
        "    xor %eax, %eax\n"
        "    xor %edx, %edx\n"
        "    ret\n"
        "    .cfi_endproc\n"
        "    .balign 32\n"
        ".endr\n"
        ".popsection");

void *allocate_at(size_t site, size_t size)
{
    void *object;
    ((void (*)(size_t, void **))(first_site + site % SITES * SITE_SIZE))(size, &object);
    return checked(object);
}
