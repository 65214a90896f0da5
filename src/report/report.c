#include "report/report.h"

#include "base/bits.h"
#include "os/lock.h"
#include "os/log.h"
#include "os/signal_calls.h"
#include "os/symbol.h"

#define STACK_SIZE (64 * KIB)
#define BUILD_ID_SIZE 160

/* The lock covers all of these. */
static struct lock lock;
SPARSE static char stack[STACK_SIZE];
static ucontext_t outside, inside;
static void (*job)(void *argument);
static void *job_argument;

static void run_job(void)
{
    job(job_argument);
}

void report_run(void (*print)(void *argument), void *argument)
{
    signal_mask mask = signal_set_mask(ALL_SIGNALS);
    lock_acquire(&lock);
    job = print;
    job_argument = argument;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inside.uc_link = &outside;
    makecontext(&inside, run_job, 0);
    swapcontext(&outside, &inside);
    lock_release(&lock);
    signal_set_mask(mask);
}

static void print_frame(size_t index, uintptr_t address)
{
    char buffer[REPORT_LINE_SIZE];
    struct text line = TEXT_IN(buffer);
    struct module module;
    text_add(&line, "cling:     #");
    text_add_decimal(&line, index);
    text_add(&line, " ");
    module_add_location(&line, address);
    if (module_find(address, &module)) {
        symbol_add_name(&line, &module, address);
        char digits[BUILD_ID_SIZE];
        struct text build_id = TEXT_IN(digits);
        symbol_add_build_id(&build_id, &module);
        text_add(&line, build_id.length ? " build-id " : "");
        text_add_bytes(&line, digits, build_id.length);
    }
    log_line(&line);
}

void report_trace(const char *action, const struct trace *trace)
{
    char buffer[REPORT_LINE_SIZE];
    struct text line = TEXT_IN(buffer);
    text_add(&line, "cling:   ");
    text_add(&line, action);
    text_add(&line, " by thread ");
    text_add_decimal(&line, trace->thread);
    text_add(&line, ":");
    log_line(&line);
    for (size_t i = 0; i < trace->depth; i++)
        print_frame(i, trace->frames[i]);
}

void report_forked(void)
{
    STORE(lock.state, LOCK_FREE);
}
