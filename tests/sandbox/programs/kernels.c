// What a sandbox refuses or leaves out, played by a filter or a signal handler.
#include "cases.h"
#include "filter.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

CASE(run_without_wipe_on_fork)
{
    refuse_value(SYS_madvise, 2, MADV_WIPEONFORK);
    execl("/proc/self/exe", "kernels", "allocate_in_three_processes", NULL);
    CHECK(!"exec failed");
}

static void allocate_and_free(size_t count)
{
    for (size_t n = 0; n < count; n++)
        free(allocate_at(0, 100));
}

CASE(allocate_in_three_processes)
{
    void *inherited = allocate_at(0, 100);
    allocate_and_free(499);
    pid_t (*const ways[])(void) = {fork, _Fork};
    for (size_t i = 0; i < COUNT(ways); i++) {
        pid_t child = ways[i]();
        if (child == 0) {
            free(inherited);
            allocate_and_free(300);
            _exit(EXIT_SUCCESS);
        }
        wait_for_success(child);
    }
    allocate_and_free(500);
}

// The kernel's own layout, since the library takes over sigaction.
static struct {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags, restorer, mask;
} libraries_action;

static void blank_the_error_code(int number, siginfo_t *info, void *context)
{
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_ERR] = 0;
    libraries_action.handler(number, info, context);
}

CASE(write_to_freed_memory_with_no_error_code)
{
    CHECK(syscall(SYS_rt_sigaction, SIGSEGV, NULL, &libraries_action, sizeof(long)) == 0);
    __typeof__(libraries_action) action = libraries_action;
    action.handler = blank_the_error_code;
    CHECK(syscall(SYS_rt_sigaction, SIGSEGV, &action, NULL, sizeof(long)) == 0);
    void *object = malloc(48);
    volatile char *stale = hide_pointer(object);
    free(object);
    *stale = 1;
}

// OpenSSH's filter allows only private anonymous mappings, with no other flag but a fixed address.
CASE(grow_and_shrink_with_plain_mappings_only)
{
    static char *objects[20000];
    uint32_t allowed = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_FIXED_NOREPLACE;
    refuse_bits(SYS_mmap, 3, ~allowed);
    for (size_t n = 0; n < COUNT(objects); n++) {
        CHECK((objects[n] = allocate_at(n % 4, n % 500 ? 600 : MIB)));
        *objects[n] = 1;
    }
    for (size_t n = 0; n < COUNT(objects); n++)
        free(objects[n]);
    if (case_number(0))
        *(volatile char *)objects[COUNT(objects) / 2] = 1;
}
