/* cmocka, with a process for each test, since the heap can be started only once. */
#pragma once

#include "base/bits.h"
#include "kernel.h"
#include "rig.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define RUN_TESTS(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return unit_run(tests, COUNT_OF(tests));                                                   \
    }

/* After each test that has started the heap, this also runs the verifier. */
int unit_run(const struct CMUnitTest *tests, size_t count);

void start(const char *settings);

/* Takes a site and size past the one-time memory that it begins with, and leaves no bucket held. */
void warm_up(uintptr_t site, size_t size);

/* How many of a span's pages are resident. */
size_t resident_pages(const void *address, size_t size);

/* Runs `action` in a thread, which has ended by the time this returns. */
void in_thread(void *(*action)(void *), void *argument);
