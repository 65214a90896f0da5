/* Many allocation sites. They are written in assembly because a compiler takes long over so many
 * functions, and might fold them into one. */
#include "patterns.h"

enum { SITE_SIZE = 32 };

#ifdef __aarch64__
#define SITE_BODY                                                                                  \
    "stp x1, x30, [sp, -16]!; .cfi_adjust_cfa_offset 16; .cfi_rel_offset x30, 8; bl malloc;"       \
    "ldp x2, x30, [sp], 16; .cfi_adjust_cfa_offset -16; .cfi_restore x30;"                         \
    "str x0, [x2]; mov x0, 0; mov x1, 0;"
#define LANDING_PAD "hint 34;"
#else
#define SITE_BODY                                                                                  \
    "push %rsi; .cfi_adjust_cfa_offset 8; call malloc@PLT; pop %rsi; .cfi_adjust_cfa_offset -8;"   \
    "mov %rax, (%rsi); xor %eax, %eax; xor %edx, %edx;"
#define LANDING_PAD ""
#endif

/* Each is void site(size_t size, void **result), and leaves no pointer in a result register. */
extern const char first_site[];
__asm__(".pushsection .text\n"
        ".balign 32\n"
        "first_site:\n"
        ".rept 4096\n"
        ".cfi_startproc;" LANDING_PAD SITE_BODY "ret; .cfi_endproc; .balign 32\n"
        ".endr\n"
        ".popsection");

void *allocate_at(size_t site, size_t size)
{
    void *object;
    ((void (*)(size_t, void **))(first_site + site % SITES * SITE_SIZE))(size, &object);
    return checked(object);
}
