// A program that uses libunwind itself, as crash reporters and profilers do.
#include "probed.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>

OPAQUE static bool unwinding_reaches(void *outermost)
{
    ALLOCATE();
    unw_context_t context;
    unw_cursor_t cursor;
    unw_word_t address = 0;
    CHECK(unw_getcontext(&context) == 0 && unw_init_local(&cursor, &context) == 0);
    while (address != (unw_word_t)outermost && unw_step(&cursor) > 0)
        CHECK(unw_get_reg(&cursor, UNW_REG_IP, &address) == 0);

    // This one takes a faster way of its own, which on aarch64 gives each address less one.
    void *frames[32];
    bool is_listed = false;
    for (int n = unw_backtrace(frames, COUNT(frames)); n-- > 0;)
        is_listed |= (unw_word_t)outermost - (unw_word_t)frames[n] <= 1;
    return address == (unw_word_t)outermost && is_listed;
}

CASE(unwind)
{
    for (int n = 0; n < ROUNDS; n++)
        CHECK(unwinding_reaches(__builtin_return_address(0)));
}
