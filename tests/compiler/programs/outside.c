#include "outside.h"

#include "cases.h"

#include <stdlib.h>
#include <string.h>

static void *do_nothing(void *unused)
{
    return unused;
}

// The library logs in another way once a process has had a second thread.
__attribute__((constructor)) static void start_thread_if_asked(void)
{
    if (getenv("THREADED"))
        run_in_thread(do_nothing, NULL);
}

uintptr_t word_at(const void *location)
{
    uintptr_t word;
    memcpy(&word, location, sizeof word);
    return word;
}

bool is_invalidated(const void *location)
{
    return word_at(location) >> 63;
}

void copy_word(void *to, const void *from)
{
    memcpy(to, from, sizeof(uintptr_t));
}

void call_back(void (*function)(void), int times)
{
    while (times-- > 0)
        function();
}
