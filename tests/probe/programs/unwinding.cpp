// Exceptions, cancellation and pthread_exit unwind through a probed function.
#include "probed.h"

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

// The caller's values are in callee-saved registers, which unwinding has to restore.
OPAQUE void catch_with_live_registers(int value)
{
    size_t a = hide_size(11);
    size_t b = hide_size(22);
    size_t c = hide_size(33);
    size_t d = hide_size(44);
    try {
        Guard guard;
        allocate_then_throw(value);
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
    CHECK(destroyed == 2 * ROUNDS);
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
