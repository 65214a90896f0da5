// Unusual ways into a probe's stub, and out of it.
#include "probed.h"

#include <execinfo.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define BREAKPOINT 0xd4200000U
#define RETURN 0xd65f03c0U
#define CALL_MASK 0xfc000000U
#define CALL 0x94000000U

static uint32_t displaced;
static void *true_caller;
static size_t steps;

static void patch(uint32_t *place, uint32_t instruction)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    char *page = (char *)((uintptr_t)place / page_size * page_size);
    CHECK(mprotect(page, page_size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    displaced = *place;
    *place = instruction;
    __builtin___clear_cache((char *)place, (char *)(place + 1));
}

static void unwind_and_step(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    void *frames[16];
    size_t size = (size_t)backtrace(frames, COUNT(frames)) * sizeof(void *);
    CHECK(memmem(frames, size, &true_caller, sizeof true_caller));
    steps++;

    uint32_t *place = (uint32_t *)((ucontext_t *)context)->uc_mcontext.pc;
    uint32_t instruction = displaced;
    patch(place, instruction);
    int32_t distance = (instruction & CALL_MASK) == CALL ? (int32_t)(instruction << 6) >> 6 : 1;
    if (instruction != RETURN)
        patch(place + distance, BREAKPOINT);
}

OPAQUE static void allocate_then_break(void)
{
    true_caller = __builtin_return_address(0);
    ALLOCATE();
    if (planted)
        patch((uint32_t *)((uintptr_t)*RETURN_SLOT << 16 >> 16), BREAKPOINT);
}

// A profiler unwinds from wherever its signal finds the thread. Breakpoints stand in for it.
CASE(a_signal_handler_may_unwind_from_each_instruction_of_a_stub)
{
    struct sigaction action = {.sa_sigaction = unwind_and_step, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGTRAP, &action, NULL) == 0);
    backtrace(&true_caller, 1); // loads the unwinder
    for (int n = 0; n < ROUNDS && !planted; n++)
        allocate_then_break();
    report("steps", steps);
}

// Coroutine libraries do so. Unlike a return, a jump into the library needs a landing pad.
size_t jump_back(size_t value);
__asm__(".pushsection .text; .balign 4; jump_back: br x30; .popsection");

OPAQUE static size_t allocate_then_jump_back(size_t value)
{
    ALLOCATE();
    return jump_back(value);
}

CASE(a_function_may_return_by_a_jump)
{
    for (size_t n = 0; n < ROUNDS; n++)
        CHECK(allocate_then_jump_back(n) == n);
}
