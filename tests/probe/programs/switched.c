// Functions that are called on a stack to which inline assembly has switched. The unwind
// information of the function that switches knows nothing of it.
#include "probed.h"

#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, STACK_SIZE = 64 * KIB, RECORD_WORDS = PAGE / sizeof(void *) };

#ifdef __aarch64__
#define TASK "x0"
#define TOP "x1"
#define CLOBBERED                                                                                  \
    "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",      \
        "x16", "x17", "x18", "x19", "x30", "cc", "memory"
#define BY_MOVE "mov x19, sp; mov sp, %1; blr %0; mov sp, x19"
#define BY_EXCHANGE "mov x19, sp; and sp, %1, -16; blr %0; and sp, x19, -16"
#define BY_ADDRESS "mov x19, sp; sub sp, %1, 16; blr %0; add sp, x19, xzr"
#define BY_DIFFERENCE "sub x19, sp, %1; sub sp, sp, x19; blr %0; add sp, sp, x19"
#define WITH_STALE_FRAME_POINTER                                                                   \
    "str x29, [sp, -16]!; add x29, %1, 64;" BY_MOVE "; ldr x29, [sp], 16"
#else
#define TASK "rax"
#define TOP "rcx"
#define CLOBBERED                                                                                  \
    "rbx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",  \
        "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",       \
        "xmm15", "cc", "memory"
#define BY_MOVE "mov %%rsp, %%rbx; mov %1, %%rsp; call *%0; mov %%rbx, %%rsp"
#define BY_EXCHANGE "mov %1, %%rbx; xchg %%rbx, %%rsp; call *%0; xchg %%rbx, %%rsp"
#define BY_ADDRESS "mov %%rsp, %%rbx; lea -16(%1), %%rsp; call *%0; lea (%%rbx), %%rsp"
#define BY_DIFFERENCE                                                                              \
    "mov %%rsp, %%rbx; sub %1, %%rbx; sub %%rbx, %%rsp; call *%0; add %%rbx, %%rsp"
#define WITH_STALE_FRAME_POINTER "push %%rbp; lea 64(%1), %%rbp;" BY_MOVE "; pop %%rbp"
#endif

typedef void switcher(void (*task)(void), char *top);

// What a true return slot of the latest switcher holds, and so the best decoy.
static void *decoy;

// NOLINTBEGIN(bugprone-macro-parentheses): `instructions` must stay a string literal
#define SWITCHER(name, prologue, instructions)                                                     \
    OPAQUE static void name(void (*task)(void), char *top)                                         \
    {                                                                                              \
        prologue;                                                                                  \
        decoy = __builtin_return_address(0);                                                       \
        register void (*first)(void) __asm__(TASK) = task;                                         \
        register char *second __asm__(TOP) = top;                                                  \
        __asm__ volatile(instructions : "+r"(first), "+r"(second) : : CLOBBERED);                  \
    }
// NOLINTEND(bugprone-macro-parentheses)

SWITCHER(by_move, , BY_MOVE)
SWITCHER(by_exchange, , BY_EXCHANGE)
SWITCHER(by_address, , BY_ADDRESS)
SWITCHER(by_difference, , BY_DIFFERENCE)
SWITCHER(with_frame_pointer, hide_pointer(__builtin_frame_address(0)), BY_MOVE)

// Its frame pointer is what that of a coroutine's creator becomes: the address of something else.
SWITCHER(with_stale_frame_pointer, hide_pointer(__builtin_frame_address(0)),
         WITH_STALE_FRAME_POINTER)

static switcher *const switchers[] = {by_move,       by_exchange,        by_address,
                                      by_difference, with_frame_pointer, with_stale_frame_pointer};

// With many sizes every function counts as a wrapper, so the library wants to see all frames.
static void allocate_many_sizes(void)
{
    for (size_t n = 0; n < (size_t)8 * ROUNDS; n++)
        free(hide_pointer(malloc(n % 64 == 63 ? 64 * KIB : 16 + n % 64 * 16)));
}

// Returns the top of a stack, above which lies one page for a record.
static char *stack_create(void)
{
    char *start =
        mmap(NULL, STACK_SIZE + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return start + STACK_SIZE;
}

static void nothing(void)
{
}

OPAQUE static void run_on(char *top, void (*task)(void))
{
    switchers[case_number(0)](task, top);
    hide_size(0);
}

static void run_below_a_record(char *top)
{
    void **record = (void **)top;
    run_on(top, nothing);
    for (size_t i = 0; i < RECORD_WORDS; i++)
        record[i] = decoy;
    run_on(top, allocate_many_sizes);
    for (size_t i = 0; i < RECORD_WORDS; i++)
        CHECK(record[i] == decoy);
}

static void run_below_a_guard(char *top)
{
    CHECK(mprotect(top, PAGE, PROT_NONE) == 0);
    run_on(top, allocate_many_sizes);
}

// Each case takes the number of a switcher.
CASE(a_guard_page_above_the_stack_is_not_read)
{
    run_below_a_guard(stack_create());
}

CASE(a_record_above_the_stack_is_not_written)
{
    run_below_a_record(stack_create());
}

CASE(what_was_readable_above_one_stack_is_not_read_above_the_next)
{
    char *top = stack_create();
    run_below_a_record(top);
    run_below_a_guard(stack_create());
    run_below_a_guard(top);
}

static void *run_on_both(void *unused)
{
    char *top = stack_create();
    run_below_a_record(top);
    run_below_a_guard(top);
    return unused;
}

CASE(another_thread_may_switch_stacks)
{
    run_in_thread(run_on_both, NULL);
}
