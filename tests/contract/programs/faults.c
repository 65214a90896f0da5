// Misuses that must stop the program. Each case takes the object's size and the number of objects
// that its site makes first, and reports the address that the message has to name.
#include "cases.h"

#include <dlfcn.h>
#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char *victim;

// Clears the result registers, where a pointer left behind would make this pass for a wrapper.
OPAQUE static __int128 make_object(char **object)
{
    *object = malloc(case_number(0));
    CHECK(*object);
    **object = 1;
    return 0;
}

static void blame(void *address)
{
    victim = address;
    report("address", (uintptr_t)address);
}

static void make_victim(void)
{
    char *object = NULL;
    for (size_t i = 0; i <= case_number(1); i++) {
        free(object);
        make_object(&object);
    }
    blame(object);
}

static void *free_victim(void *unused)
{
    free(hide_pointer(victim));
    return unused;
}

static void realloc_victim(size_t size)
{
    hide_pointer(realloc(hide_pointer(victim), size));
}

static void *make_victim_in_thread(void *unused)
{
    make_victim();
    return unused;
}

CASE(free_twice)
{
    make_victim();
    free_victim(NULL);
    free_victim(NULL);
}

CASE(free_twice_with_other_frees_between)
{
    char *others[20];
    make_victim();
    for (size_t i = 0; i < COUNT(others); i++)
        make_object(&others[i]);
    free_victim(NULL);
    for (size_t i = 0; i < COUNT(others); i++)
        free(others[i]);
    free_victim(NULL);
}

CASE(free_twice_around_a_purge)
{
    make_victim();
    free_victim(NULL);
    malloc_trim(0);
    free_victim(NULL);
}

CASE(free_by_the_owner_then_by_another_thread)
{
    make_victim();
    free_victim(NULL);
    run_in_thread(free_victim, NULL);
}

CASE(free_by_another_thread_then_by_the_owner)
{
    make_victim();
    run_in_thread(free_victim, NULL);
    free_victim(NULL);
}

CASE(free_by_two_other_threads)
{
    make_victim();
    run_in_thread(free_victim, NULL);
    run_in_thread(free_victim, NULL);
}

CASE(free_twice_after_the_owner_has_ended)
{
    run_in_thread(make_victim_in_thread, NULL);
    free_victim(NULL);
    free_victim(NULL);
}

CASE(free_after_realloc_to_zero)
{
    make_victim();
    realloc_victim(0);
    free_victim(NULL);
}

CASE(free_after_realloc_has_moved_the_object)
{
    make_victim();
    char *neighbour;
    make_object(&neighbour);
    CHECK(realloc(hide_pointer(victim), 64 * MIB) != victim);
    free_victim(NULL);
}

CASE(free_after_free_sized)
{
    void (*release)(void *, size_t) = dlsym(RTLD_DEFAULT, "free_sized");
    make_victim();
    release(victim, case_number(0));
    free_victim(NULL);
}

CASE(free_after_free_aligned_sized)
{
    void (*release)(void *, size_t, size_t) = dlsym(RTLD_DEFAULT, "free_aligned_sized");
    make_victim();
    release(victim, 16, case_number(0));
    free_victim(NULL);
}

CASE(realloc_freed_to_the_same_size)
{
    make_victim();
    free_victim(NULL);
    realloc_victim(case_number(0));
}

CASE(realloc_freed_to_a_larger_size)
{
    make_victim();
    free_victim(NULL);
    realloc_victim(3 * case_number(0));
}

CASE(realloc_freed_by_another_thread)
{
    make_victim();
    run_in_thread(free_victim, NULL);
    realloc_victim(case_number(0));
}

// The cases below take the name of the function to misuse as their third argument.
static void misuse(void *address)
{
    blame(address);
    if (strcmp(case_argument(2), "free") == 0)
        free_victim(NULL);
    else
        realloc_victim(case_number(0));
}

CASE(interior_by_one_byte)
{
    make_victim();
    misuse(victim + 1);
}

CASE(interior_near_the_end)
{
    make_victim();
    misuse(victim + (case_number(0) - 1) / 16 * 16);
}

// The slot after the last one that a busy site was given.
CASE(never_issued_slot)
{
    char *previous = NULL;
    char *last = NULL;
    for (size_t i = 0; i <= case_number(1); i++) {
        previous = last;
        make_object(&last);
    }
    misuse(last + (last - previous));
}

CASE(never_issued_block)
{
    make_victim();
    misuse(victim + 256 * KIB);
}

CASE(foreign_on_the_stack)
{
    _Alignas(16) char local[64];
    make_victim();
    misuse(local);
}

CASE(foreign_in_static_data)
{
    static _Alignas(16) char global[64];
    make_victim();
    misuse(global);
}

CASE(foreign_in_a_mapping)
{
    make_victim();
    misuse(mmap(NULL, MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

CASE(foreign_near_null)
{
    make_victim();
    misuse((char *)hide_pointer(NULL) + 16);
}

CASE(foreign_beyond_the_address_space)
{
    make_victim();
    misuse(victim + ((size_t)1 << 62));
}

CASE(foreign_before_any_allocation)
{
    static _Alignas(16) char global[64];
    misuse(global);
}

static void *allocate_everywhere(void *unused)
{
    char *object;
    make_object(&object);
    free(object);
    for (size_t site = 0; site < 20; site++)
        warm_site(site, (size_t)16 << site);
    malloc_trim(0);
    return unused;
}

static void allocate_and_leave(int signal)
{
    allocate_everywhere(NULL);
    run_in_thread(allocate_everywhere, NULL);
    report("handled", (size_t)signal);
    _exit(EXIT_SUCCESS);
}

CASE(allocate_in_the_abort_handler)
{
    struct sigaction action = {.sa_handler = allocate_and_leave};
    CHECK(sigaction(SIGABRT, &action, NULL) == 0);
    make_victim();
    malloc_trim(0);
    free_victim(NULL);
    misuse(victim);
}
