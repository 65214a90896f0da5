// A probed function need not return once, soon, on its own thread, or at all.
#include "probed.h"

#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_SIZE = 64 * KIB };

static jmp_buf landing;
static ucontext_t coroutine, resumer;
static int finished;

OPAQUE static void allocate_then_jump(void)
{
    ALLOCATE();
    longjmp(landing, 1);
}

// Puts other data where the abandoned frame was, and checks that allocating leaves it alone.
OPAQUE static void reuse_the_stack(void)
{
    char data[1024];
    memset(data, 0x3c, sizeof data);
    warm_site(0, OBJECT_SIZE);
    CHECK(all_bytes_are(data, 0x3c, sizeof data));
}

CASE(the_function_may_longjmp)
{
    for (volatile int n = 0; n < ROUNDS; n++) {
        if (setjmp(landing) == 0)
            allocate_then_jump();
        reuse_the_stack();
    }
}

extern void (*const leaving_sites[SITE_COUNT])(void (*leave)(void *));

static void free_then_jump(void *object)
{
    CHECK(object);
    free(object);
    longjmp(landing, 1);
}

CASE(thousands_of_probes_may_never_come_back)
{
    the_function_may_longjmp();
    for (volatile size_t n = 0; n < (size_t)6 * SITE_COUNT; n++)
        if (setjmp(landing) == 0)
            leaving_sites[n / 6](free_then_jump);
    warm_site(1, OBJECT_SIZE);
}

OPAQUE static int allocate_then_yield(int value)
{
    ALLOCATE();
    CHECK(swapcontext(&coroutine, &resumer) == 0);
    return value;
}

static void run_coroutine(void)
{
    finished += allocate_then_yield(1);
}

static void *resume(void *unused)
{
    CHECK(swapcontext(&resumer, &coroutine) == 0);
    return unused;
}

static void *start_coroutine(void *stack)
{
    CHECK(stack != MAP_FAILED && getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    coroutine.uc_link = &resumer;
    makecontext(&coroutine, run_coroutine, 0);
    return resume(NULL);
}

static void *map_stack(void)
{
    return mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

CASE(a_coroutine_may_resume_on_another_thread)
{
    void *stack = map_stack();
    for (int n = 0; n < ROUNDS; n++) {
        start_coroutine(stack);
        run_in_thread(resume, NULL);
    }
    CHECK(finished == ROUNDS);
}

// Under policy=context each thread is a new context, so the site has to turn warm on one thread.
static void *start_until_planted(void *stack)
{
    for (int n = 0; n < ROUNDS; n++) {
        start_coroutine(stack);
        if (planted || n == ROUNDS - 1)
            break;
        resume(NULL);
    }
    return NULL;
}

CASE(a_coroutine_may_outlive_the_thread_that_started_it)
{
    run_in_thread(start_until_planted, map_stack());
    int before = finished;
    resume(NULL);
    CHECK(finished == before + 1);
}

CASE(a_coroutine_may_be_abandoned_and_its_stack_taken_away)
{
    for (int n = 0; n < ROUNDS; n++) {
        void *stack = map_stack();
        start_coroutine(stack);
        CHECK(mprotect(stack, STACK_SIZE, PROT_NONE) == 0);
    }
}

// As greenlet does: coroutines share one stack and are copied out and back in. Here each is also
// resumed twice, as a continuation can be.
CASE(a_coroutine_may_be_copied_and_resumed_late_and_twice)
{
    static char copies[ROUNDS][STACK_SIZE];
    static ucontext_t contexts[ROUNDS];
    void *stack = map_stack();
    for (int n = 0; n < ROUNDS; n++) {
        start_coroutine(stack);
        memcpy(copies[n], stack, STACK_SIZE);
        contexts[n] = coroutine;
    }
    for (int n = 0; n < 2 * ROUNDS; n++) {
        memcpy(stack, copies[n % ROUNDS], STACK_SIZE);
        coroutine = contexts[n % ROUNDS];
        resume(NULL);
        warm_site((size_t)n, OBJECT_SIZE);
    }
    CHECK(finished == 2 * ROUNDS);
}

OPAQUE static pid_t allocate_then_fork(void)
{
    ALLOCATE();
    return fork();
}

CASE(the_function_may_fork_and_return_in_both_processes)
{
    for (int n = 0; n < ROUNDS / 2; n++) {
        pid_t child = allocate_then_fork();
        if (child == 0) {
            warm_site(0, OBJECT_SIZE);
            _exit(EXIT_SUCCESS);
        }
        wait_for_success(child);
    }
}
