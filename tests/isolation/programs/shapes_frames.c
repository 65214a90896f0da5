/* Wrappers whose stack frames are hard to step over. */
#include <alloca.h>
#include <setjmp.h>

#include "shape.h"

#ifdef __aarch64__
#define FRAME_POINTER "x29"
#define CALL_MALLOC "str x30, [sp, -16]!; bl malloc; ldr x30, [sp], 16"
#else
#define FRAME_POINTER "rbp"
#define CALL_MALLOC "push %rbx; call malloc@PLT; pop %rbx"
#endif

/* Differs from call to call, so that no fixed offset finds the return address. */
static size_t scratch_size(void)
{
    static _Thread_local unsigned calls;
    return 16 + 48 * (calls++ % 7);
}

static OUT_OF_LINE void *with_alloca(size_t size)
{
    char *scratch = alloca(scratch_size());
    void *object = malloc(size);
    KEEP(scratch);
    return object;
}
SHAPE(alloca, with_alloca(size), free);

/* The inner wrapper uses the frame pointer as an ordinary register, or not at all; the outer one
 * needs it. */
static OUT_OF_LINE void *register_hungry(size_t size)
{
    void *object = malloc(size);
#if defined(__OPTIMIZE__) && !defined(FRAME_POINTERS)
    __asm__ volatile("" : : : FRAME_POINTER);
#endif
    KEEP(object);
    return object;
}

static OUT_OF_LINE void *with_array(size_t size, void *(*inner)(size_t))
{
    char scratch[scratch_size()];
    void *object = inner(size);
    KEEP(scratch);
    return object;
}
SHAPE(array_over_xmalloc, with_array(size, xmalloc), free);
SHAPE(array_over_saved_rbp, with_array(size, register_hungry), free);
SHAPE(array_over_alloca, with_array(size, with_alloca), free);

static OUT_OF_LINE void *with_big_frame(size_t size)
{
    char scratch[600 * 1024];
    void *object = malloc(size);
    KEEP(scratch);
    return object;
}
SHAPE(big_frame, with_big_frame(size), free);

static OUT_OF_LINE void *realigning(size_t size)
{
    _Alignas(128) char scratch[128];
    void *object = malloc(size);
    KEEP(scratch);
    return object;
}
SHAPE(realigned_stack, realigning(size), free);

/* GCC finds this frame's caller through a saved pointer, and keeps a copy of the return address. */
static OUT_OF_LINE void *realigning_with_alloca(size_t size)
{
    _Alignas(128) char scratch[128];
    char *more = alloca(scratch_size());
    void *object = malloc(size);
    KEEP(scratch);
    KEEP(more);
    return object;
}
SHAPE(realigned_alloca, realigning_with_alloca(size), free);

static OUT_OF_LINE void *recursive(size_t size, unsigned depth)
{
    void *object = depth ? recursive(size, depth - 1) : malloc(size);
    KEEP(object);
    return object;
}
SHAPE(recursion, recursive(size, scratch_size() / 48 % 3), free);

static OUT_OF_LINE void *with_setjmp(size_t size)
{
    jmp_buf out_of_memory;
    if (setjmp(out_of_memory))
        return NULL;
    void *object = malloc(size);
    if (!object)
        longjmp(out_of_memory, 1);
    return object;
}
SHAPE(setjmp, with_setjmp(size), free);

static OUT_OF_LINE void *nine_arguments(size_t a, size_t b, size_t c, size_t d, size_t e, size_t f,
                                        size_t g, size_t h, size_t i)
{
    return checked(malloc(a + b + c + d + e + f + g + h + i));
}

/* At its call the outer frame is larger than elsewhere, by the arguments that it pushed. */
static OUT_OF_LINE void *pushing_arguments(size_t size)
{
    return checked(nine_arguments(size - 8, 1, 1, 1, 1, 1, 1, 1, 1));
}
SHAPE(stack_arguments, pushing_arguments(size), free);

static __attribute__((cold)) OUT_OF_LINE void note_slow_path(void)
{
    KEEP(0);
}

/* GCC moves the allocating branch to a .cold part with unwind information of its own. */
static OUT_OF_LINE void *rarely_allocating(size_t size)
{
    static char empty;
    if (size == 0)
        return &empty;
    note_slow_path();
    return checked(malloc(size));
}
SHAPE(cold_part, rarely_allocating(size), free);

/* Hand-written code without unwind information: nothing says where its caller is. */
void *without_unwind_information(size_t size);
__asm__(".pushsection .text; .balign 4; without_unwind_information:" CALL_MALLOC
        "; ret; .popsection");
SHAPE(no_unwind_information, without_unwind_information(size), free);
