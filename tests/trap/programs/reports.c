// Dangling accesses that end the process. Each case reports the address that it is about to use.
#include "stale.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *blame(char *address)
{
    report("address", (uintptr_t)address);
    return address;
}

// These take the object's size and the offset.
CASE(stale_read)
{
    read_byte(blame(freed(filled(case_number(0), 1)) + case_number(1)));
}

CASE(stale_write)
{
    write_byte(blame(freed(filled(case_number(0), 1)) + case_number(1)));
}

CASE(stale_free)
{
    freed(blame(freed(filled(case_number(0), 1)) + case_number(1)));
}

CASE(stale_read_after_realloc)
{
    char *object = filled(case_number(0), 1);
    char *old = hide_pointer(object);
    CHECK(realloc(object, 8 * MIB + 2 * case_number(0)) != old);
    read_byte(blame(old + case_number(1)));
}

CASE(stale_read_inside_libc)
{
    hide_size(strlen(blame(freed(filled(48, 0)))));
}

static char *shared;

static void *allocate_shared(void *unused)
{
    report("allocator", (size_t)gettid());
    shared = filled(48, 1);
    pthread_setname_np(pthread_self(), "fffffffffffffff");
    return unused;
}

static void *free_shared(void *unused)
{
    report("freer", (size_t)gettid());
    pthread_setname_np(pthread_self(), "new\nline");
    freed(shared);
    return unused;
}

CASE(three_threads)
{
    run_in_thread(allocate_shared, NULL);
    run_in_thread(free_shared, NULL);
    pthread_setname_np(pthread_self(), "the reader");
    report("reader", (size_t)gettid());
    read_byte(blame(shared));
}

OPAQUE static size_t descend(size_t depth)
{
    if (depth == 0)
        read_byte(blame(freed(filled(48, 1))));
    return hide_size(depth ? descend(depth - 1) : 0) + 1;
}

CASE(at_depth)
{
    descend(case_number(0));
}

OPAQUE static void allocate_victim(char **victim)
{
    *victim = malloc(48);
    CHECK(*victim);
}

// The argument is the number of objects that the site makes before the victim, and after it.
CASE(long_after)
{
    char *victim = NULL;
    for (size_t i = 0; i <= 2 * case_number(0); i++) {
        char *object;
        allocate_victim(&object);
        object = freed(object);
        victim = i == case_number(0) ? object : victim;
    }
    churn(40000, 48);
    read_byte(blame(victim));
}

CASE(long_lived)
{
    char *victim = filled(48, 1);
    churn(40000, 48);
    read_byte(blame(freed(victim)));
}

CASE(after_many_stacks)
{
    char *victim = filled(48, 1);
    for (size_t site = 0; site < SITE_COUNT; site++) {
        free(allocate_at(site, 16));
        free(allocate_at(site, 16));
    }
    read_byte(blame(freed(victim)));
}

CASE(on_a_small_signal_stack)
{
    size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + KIB;
    char *guard = freed(filled(16 * KIB, 0));
    stack_t stack = {.ss_sp = filled(16 * KIB, 0), .ss_size = size};
    CHECK(traps(guard) && sigaltstack(&stack, NULL) == 0);
    read_byte(blame(freed(filled(48, 1))));
}

OPAQUE static void ruin_frame_and_read(const char *address)
{
    hide_pointer(alloca(hide_size(16)));
#ifdef __aarch64__
    __asm__ volatile("mov x29, 0x70000000000000; ldrb w0, [%0]" : : "r"(address) : "x0");
#else
    __asm__ volatile("movabs $0x7000000000000000, %%rbp; movb (%0), %%al" : : "r"(address) : "rax");
#endif
}

CASE(with_a_ruined_frame_pointer)
{
    ruin_frame_and_read(blame(freed(filled(48, 1))));
}
