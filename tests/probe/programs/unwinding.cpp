// Exceptions, cancellation and pthread_exit unwind through a probed function.
#include "probed.h"

#include <exception>
#include <pthread.h>
#include <unistd.h>

namespace
{
int destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

OPAQUE void allocate_then_throw(int value)
{
    Guard guard;
    ALLOCATE();
    throw value;
}

// No probe goes right below a frame that catches, so this one stands between. It has a clean-up.
OPAQUE void pass_on(void (*function)(int), int value)
{
    Guard guard;
    function(value);
}

// The caller's values are in callee-saved registers, which unwinding has to restore.
OPAQUE void catch_with_live_registers(int value)
{
    size_t a = hide_size(11);
    size_t b = hide_size(22);
    size_t c = hide_size(33);
    size_t d = hide_size(44);
    try {
        Guard guard;
        pass_on(allocate_then_throw, value);
        CHECK(false);
    } catch (int caught) {
        CHECK(caught == value && a == 11 && b == 22 && c == 33 && d == 44);
    }
}

OPAQUE void allocate_then_throw_from_depth(int depth) // NOLINT(misc-no-recursion)
{
    Guard guard;
    ALLOCATE();
    if (depth > 1)
        allocate_then_throw_from_depth(depth - 1);
    else if (hide_size(1))
        throw 1;
}

struct AllocatingGuard {
    __attribute__((always_inline)) ~AllocatingGuard()
    {
        ALLOCATE();
        destroyed++;
    }
};

OPAQUE void throw_value(int value)
{
    throw value;
}

template <int Copy> OPAQUE void allocate_while_unwinding(int value)
{
    AllocatingGuard guard;
    throw_value(value + Copy);
}

OPAQUE void allocate_then_maybe_throw(bool is_last)
{
    size_t before = planted;
    ALLOCATE();
    if (planted > before || is_last)
        throw 1;
}

OPAQUE void forbid_exceptions(bool is_last) noexcept // NOLINT(bugprone-exception-escape)
{
    allocate_then_maybe_throw(is_last);
}

void (*end_thread)();

// Returns as usual until the probe is planted, so that the site turns warm on this one thread.
OPAQUE void allocate_then_end_thread(bool is_last)
{
    ALLOCATE();
    if (planted || is_last) {
        Guard guard;
        end_thread();
    }
}

void *run_until_ended(void * /*unused*/)
{
    Guard guard;
    for (int n = 1; n <= ROUNDS; n++)
        allocate_then_end_thread(n == ROUNDS);
    return nullptr;
}

void check_thread_ends_with(void *expected)
{
    pthread_t thread;
    void *result = nullptr;
    CHECK(pthread_create(&thread, nullptr, run_until_ended, nullptr) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == expected && destroyed == 2);
}
} // namespace

CASE(the_function_may_throw)
{
    for (int n = 0; n < ROUNDS; n++)
        catch_with_live_registers(n);
    CHECK(destroyed == 3 * ROUNDS);
}

// The site turns warm after the unwinder has chosen the frame that will catch.
CASE(the_function_may_allocate_while_an_exception_passes)
{
    int caught = 0;
    for (int n = 0; n < ROUNDS; n++) {
        try {
            allocate_while_unwinding<0>(n);
        } catch (int value) {
            caught += value == n;
        }
        try {
            pass_on(allocate_while_unwinding<1>, n);
        } catch (int value) {
            caught += value == n + 1;
        }
    }
    CHECK(caught == 2 * ROUNDS && destroyed == 3 * ROUNDS);
}

CASE(an_exception_that_meets_noexcept_reaches_the_terminate_handler)
{
    std::set_terminate([] { exit(EXIT_SUCCESS); }); // NOLINT(concurrency-mt-unsafe)
    for (int n = 0; n < ROUNDS; n++)
        catch_with_live_registers(n);
    for (int n = 1; n <= ROUNDS; n++)
        forbid_exceptions(n == ROUNDS);
    CHECK(false);
}

CASE(an_exception_may_cross_many_frames_of_the_function)
{
    try {
        allocate_then_throw_from_depth(ROUNDS);
    } catch (int) {
        CHECK(destroyed == ROUNDS);
        return;
    }
    CHECK(false);
}

CASE(the_function_may_be_cancelled)
{
    end_thread = [] {
        pthread_cancel(pthread_self());
        pause();
    };
    check_thread_ends_with(PTHREAD_CANCELED);
}

CASE(the_function_may_call_pthread_exit)
{
    end_thread = [] { pthread_exit(&destroyed); };
    check_thread_ends_with(&destroyed);
}
