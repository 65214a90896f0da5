// A program with its own uses for SIGSEGV and SIGBUS. Every case must pass on glibc too.
#include "stale.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static sigjmp_buf escape;
static void *volatile faulted_at;
static volatile int calls;
static sigset_t mask_inside;

static void leave(int number, siginfo_t *info, void *context)
{
    (void)context;
    faulted_at = info->si_addr;
    sigprocmask(SIG_SETMASK, NULL, &mask_inside);
    siglongjmp(escape, number);
}

static void leave_plainly(int number)
{
    siglongjmp(escape, number); // NOLINT(bugprone-signal-handler)
}

static void count(int number)
{
    calls += number == SIGSEGV;
}

static void install(int number, int flags)
{
    struct sigaction action = {.sa_sigaction = leave, .sa_flags = SA_SIGINFO | flags};
    sigaddset(&action.sa_mask, SIGUSR1);
    CHECK(sigaction(number, &action, NULL) == 0);
}

static char *closed_page(void)
{
    return mmap(NULL, 4 * KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static int signal_from_reading(const char *address)
{
    int number = sigsetjmp(escape, 1);
    if (number == 0)
        read_byte(address);
    return number;
}

static struct sigaction action_of(int number)
{
    struct sigaction action;
    CHECK(sigaction(number, NULL, &action) == 0);
    return action;
}

CASE(own_fault_reaches_the_handler_with_its_mask)
{
    char *page = closed_page();
    install(SIGSEGV, 0);
    CHECK(signal_from_reading(page + 5) == SIGSEGV && faulted_at == page + 5);
    CHECK(sigismember(&mask_inside, SIGUSR1) && sigismember(&mask_inside, SIGSEGV));
    install(SIGSEGV, SA_NODEFER);
    CHECK(signal_from_reading(page) == SIGSEGV && !sigismember(&mask_inside, SIGSEGV));
}

CASE(own_bus_error_reaches_the_handler)
{
    char *page = mmap(NULL, 4 * KIB, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    install(SIGBUS, 0);
    CHECK(signal_from_reading(page) == SIGBUS);
}

CASE(own_protection_of_a_live_object_reaches_the_handler)
{
    char *object = aligned_alloc(4 * KIB, 4 * KIB);
    install(SIGSEGV, 0);
    CHECK(mprotect(object, 4 * KIB, PROT_NONE) == 0 && signal_from_reading(object) == SIGSEGV);
}

CASE(own_actions_are_all_that_the_program_sees)
{
    CHECK(action_of(SIGSEGV).sa_handler == SIG_DFL);
    CHECK(signal(SIGSEGV, count) == SIG_DFL && signal(SIGSEGV, SIG_IGN) == count);
    install(SIGSEGV, SA_ONSTACK);
    CHECK(action_of(SIGSEGV).sa_sigaction == leave && action_of(SIGSEGV).sa_flags & SA_ONSTACK);
}

CASE(own_one_shot_handler_runs_once)
{
    install(SIGSEGV, (int)SA_RESETHAND);
    CHECK(signal_from_reading(closed_page()) == SIGSEGV);
    CHECK(action_of(SIGSEGV).sa_handler == SIG_DFL);
}

CASE(own_sent_signal_is_handled_or_ignored)
{
    CHECK(signal(SIGSEGV, count) != SIG_ERR && raise(SIGSEGV) == 0 && calls == 1);
    CHECK(signal(SIGSEGV, SIG_IGN) != SIG_ERR && raise(SIGSEGV) == 0 && calls == 1);
}

OPAQUE static size_t recurse(size_t depth)
{
    return depth ? hide_size(recurse(depth + 1)) : 0;
}

CASE(own_stack_overflow_is_handled_on_the_signal_stack)
{
    CHECK(sigaltstack(&(stack_t){.ss_sp = malloc(64 * KIB), .ss_size = 64 * KIB}, NULL) == 0);
    install(SIGSEGV, SA_ONSTACK);
    if (sigsetjmp(escape, 1) == 0)
        CHECK(recurse(1));
}

CASE(own_handler_survives_a_vfork_child_that_resets_it)
{
    install(SIGSEGV, 0);
    int child = vfork(); // NOLINT(bugprone-unsafe-functions)
    if (child == 0)
        _exit(signal(SIGSEGV, SIG_DFL) == SIG_ERR);
    wait_for_success(child);
    CHECK(signal_from_reading(closed_page()) == SIGSEGV);
}

CASE(unhandled_fault)
{
    read_byte(closed_page());
}

CASE(unhandled_sent_signal)
{
    (void)raise(SIGSEGV);
}

CASE(stale_read_with_a_handler)
{
    const char *setter = case_argument(0);
    if (strcmp(setter, "sigaction") == 0)
        install(SIGSEGV, 0);
    else if (strcmp(setter, "signal") == 0)
        (void)signal(SIGSEGV, leave_plainly);
    else if (strcmp(setter, "iso_signal") == 0)
        __sysv_signal(SIGSEGV, leave_plainly);
    else
        CHECK(action_of(SIGSEGV).sa_handler != SIG_DFL);
    if (!(action_of(SIGSEGV).sa_flags & SA_RESETHAND) && strcmp(setter, "earlier") != 0)
        CHECK(signal_from_reading(closed_page()) == SIGSEGV);
    _exit(signal_from_reading(freed(filled(48, 1))));
}

static void inner_handler(int number)
{
    report("inner", number == SIGSEGV); // NOLINT(bugprone-signal-handler)
}

static void outer_handler(int number)
{
    bool was_outer = signal(number, inner_handler) == outer_handler;
    report("outer", was_outer); // NOLINT(bugprone-signal-handler)
}

CASE(stale_read_with_chained_handlers)
{
    (void)signal(SIGSEGV, outer_handler);
    read_byte(freed(filled(48, 1)));
}

static void redirect(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
#ifdef __aarch64__
    mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
    registers->pc = (size_t)_exit;
    registers->regs[0] = 42;
#else
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    registers[REG_RIP] = (greg_t)_exit;
    registers[REG_RDI] = 42;
#endif
}

CASE(stale_read_with_a_redirecting_handler)
{
    struct sigaction action = {.sa_sigaction = redirect, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGSEGV, &action, NULL) == 0);
    read_byte(freed(filled(48, 1)));
}
