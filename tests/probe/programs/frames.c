// Frames of unusual shapes, and other readers of the stack.
#include "probed.h"

#include <alloca.h>
#include <execinfo.h>
#include <signal.h>
#include <string.h>

OPAQUE static size_t allocate_then_recurse(size_t depth) // NOLINT(misc-no-recursion)
{
    ALLOCATE();
    return depth == 0 ? 0 : hide_size(allocate_then_recurse(depth - 1)) + depth;
}

CASE(the_function_may_recurse)
{
    CHECK(allocate_then_recurse(1000) == 1000 * 1001 / 2);
}

// Both functions find the same return slot, so the second probe meets the first.
OPAQUE static int second_of_a_tail_call(int n)
{
    ALLOCATE();
    return n + 1;
}

OPAQUE static int first_of_a_tail_call(int n)
{
    ALLOCATE();
    return second_of_a_tail_call(2 * n);
}

CASE(the_function_may_tail_call_another_that_is_probed)
{
    for (int n = 0; n < ROUNDS; n++)
        CHECK(first_of_a_tail_call(n) == 2 * n + 1);
}

OPAQUE static bool allocate_in_a_variable_frame(size_t size)
{
    _Alignas(128) char aligned[128];
    char *variable = memset(alloca(size), 1, size);
    memset(aligned, 2, sizeof aligned);
    ALLOCATE();
    return all_bytes_are(variable, 1, size) && all_bytes_are(aligned, 2, sizeof aligned);
}

CASE(a_realigned_frame_of_varying_size_is_left_intact)
{
    for (size_t n = 0; n < ROUNDS; n++)
        CHECK(allocate_in_a_variable_frame(1 + n * 37 % 500));
}

OPAQUE static bool allocate_after_alloca(size_t size)
{
    char *variable = memset(alloca(size), 1, size);
    ALLOCATE();
    return all_bytes_are(variable, 1, size);
}

CASE(the_function_may_use_alloca)
{
    for (size_t n = 0; n < ROUNDS; n++)
        CHECK(allocate_after_alloca(1 + n * 37 % 500));
}

static int handled;

static void allocate_in_handler(int signal)
{
    ALLOCATE();
    handled += signal == SIGUSR1;
}

CASE(a_signal_handler_that_allocates_returns_to_the_kernel)
{
    static char memory[64 * KIB];
    stack_t stack = {.ss_sp = memory, .ss_size = sizeof memory};
    struct sigaction action = {.sa_handler = allocate_in_handler, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    for (int n = 0; n < ROUNDS; n++)
        CHECK(raise(SIGUSR1) == 0);
    CHECK(handled == ROUNDS);
}

OPAQUE static bool backtrace_reaches(void *outermost)
{
    void *caller = __builtin_return_address(0);
    ALLOCATE();
    void *frames[32];
    size_t size = (size_t)backtrace(frames, COUNT(frames)) * sizeof(void *);
    return memmem(frames, size, &caller, sizeof caller) &&
           memmem(frames, size, &outermost, sizeof outermost);
}

CASE(backtrace_sees_every_caller)
{
    for (int n = 0; n < ROUNDS; n++)
        CHECK(backtrace_reaches(__builtin_return_address(0)));
}

// A debugger stops here, in the first call whose return address was rewritten.
OPAQUE static void stop_here(void)
{
    hide_size(0);
}

OPAQUE static size_t allocate_then_stop(void)
{
    ALLOCATE();
    if (planted)
        stop_here();
    return planted;
}

CASE(stop_inside_a_probed_function)
{
    for (int n = 0; n < ROUNDS && allocate_then_stop() == 0; n++)
        hide_size(0);
}
