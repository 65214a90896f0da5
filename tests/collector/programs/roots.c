// Each case keeps the only pointer to a freed object in one kind of place. The object must stay
// withheld until that pointer goes, and come back then. The argument is the object's size.
#include "hidden.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

typedef void *volatile place;

static place global;

static hidden freed_with_pointer_in(place *where, size_t offset)
{
    hidden object = hidden_allocate(case_number(0));
    hidden_reveal(object, offset, where);
    hidden_free(object);
    return object;
}

static void check_offset(place *where, size_t offset)
{
    hidden object = freed_with_pointer_in(where, offset);
    CHECK(!hidden_comes_back(object));
    *where = NULL;
    CHECK(hidden_comes_back(object));
}

static void check_place(void *where)
{
    CHECK(where && where != MAP_FAILED);
    check_offset(where, 0);
}

static void *map(size_t size, int flags)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

CASE(a_global)
{
    check_offset(&global, 0);
}

CASE(an_interior_pointer)
{
    check_offset(&global, case_number(0) / 2 + 1);
}

CASE(a_pointer_just_past_the_end)
{
    check_offset(&global, case_number(0));
}

CASE(the_stack)
{
    place local;
    check_offset(&local, 0);
}

CASE(thread_local_data)
{
    static _Thread_local place own;
    check_offset(&own, 0);
}

CASE(a_small_object)
{
    check_place(calloc(1, 64));
}

CASE(an_object_of_some_pages)
{
    char *object = calloc(1, 20 * KIB);
    check_place(object + 16 * KIB);
}

CASE(the_end_of_a_sparse_large_object)
{
    char *object = calloc(1, 8 * MIB);
    check_place(object + 8 * MIB - sizeof(place));
}

CASE(the_end_of_a_vast_mapping)
{
    char *mapping = map(64 * GIB, MAP_PRIVATE);
    if (mapping == MAP_FAILED)
        case_skip("the kernel does not overcommit");
    check_place(mapping + 64 * GIB - sizeof(place));
}

CASE(a_shared_anonymous_mapping)
{
    check_place(map(64 * KIB, MAP_SHARED));
}

CASE(a_shared_mapping_that_a_child_has_not_touched)
{
    place *page = map(64 * KIB, MAP_SHARED);
    hidden object = freed_with_pointer_in(page, 0);
    int child = fork();
    if (child == 0)
        _exit(hidden_comes_back(object));
    wait_for_success(child);
}

static void check_protected(place *page)
{
    hidden object = freed_with_pointer_in(page, 0);
    CHECK(mprotect((void *)page, 64 * KIB, PROT_NONE) == 0);
    CHECK(!hidden_comes_back(object));
    CHECK(mprotect((void *)page, 64 * KIB, PROT_READ | PROT_WRITE) == 0);
    *page = NULL;
    CHECK(hidden_comes_back(object));
}

CASE(a_protected_mapping)
{
    check_protected(map(64 * KIB, MAP_PRIVATE));
}

CASE(a_protected_object)
{
    check_protected(aligned_alloc(64 * KIB, 64 * KIB));
}

static sem_t has_pointer, may_drop;
static hidden kept;

static void *keep_on_stack(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    place local;
    hidden_reveal(kept, 0, &local);
    sem_post(&has_pointer);
    CHECK(sem_wait(&may_drop) == 0);
    local = NULL;
    return unused;
}

static void *keep_in_register(void *unused)
{
    uintptr_t value = kept.inverted;
    sem_post(&has_pointer);
    __asm__ volatile("" : "+r"(value));
    value = ~value;
    for (global = &kept; global;)
        __asm__ volatile("" : "+r"(value));
    return unused;
}

static void *keep_in_vector_register(void *unused)
{
    typedef uintptr_t pair __attribute__((vector_size(16)));
    pair value = {0, kept.inverted};
    sem_post(&has_pointer);
#ifdef __x86_64__
#define KEEP_VECTOR() __asm__ volatile("" : "+x"(value))
#else
#define KEEP_VECTOR() __asm__ volatile("" : "+w"(value))
#endif
    KEEP_VECTOR();
    value = ~value;
    KEEP_VECTOR();
    for (global = &kept; global;)
        KEEP_VECTOR();
    value = (pair){0}; // or the thread's end may leave a copy on its stack
    KEEP_VECTOR();
    return unused;
}

static void check_thread(void *(*keep)(void *))
{
    pthread_t thread;
    kept = hidden_allocate(case_number(0));
    CHECK(sem_init(&has_pointer, 0, 0) == 0 && sem_init(&may_drop, 0, 0) == 0);
    CHECK(pthread_create(&thread, NULL, keep, NULL) == 0 && sem_wait(&has_pointer) == 0);
    while (keep != keep_on_stack && !global)
        sched_yield();
    hidden_free(kept);
    CHECK(!hidden_comes_back(kept));
    global = NULL;
    CHECK(sem_post(&may_drop) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(hidden_comes_back(kept));
}

CASE(the_stack_of_a_thread_that_blocks_every_signal)
{
    check_thread(keep_on_stack);
}

CASE(a_register_of_a_running_thread)
{
    check_thread(keep_in_register);
}

CASE(a_vector_register_of_a_running_thread)
{
    check_thread(keep_in_vector_register);
}

static ucontext_t outer, inner;

static void scan_in_coroutine(void)
{
    CHECK(!hidden_comes_back(kept));
}

static OPAQUE void keep_and_switch(void)
{
    place local;
    kept = freed_with_pointer_in(&local, 0);
    CHECK(swapcontext(&outer, &inner) == 0);
    local = NULL;
}

CASE(a_frame_below_a_coroutines_stack)
{
    char stack[256 * KIB];
    CHECK(getcontext(&inner) == 0);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inner.uc_link = &outer;
    makecontext(&inner, scan_in_coroutine, 0);
    keep_and_switch();
    explicit_bzero(stack, sizeof stack);
    outer = inner = (ucontext_t){0};
    CHECK(hidden_comes_back(kept));
}
