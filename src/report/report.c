#include "report/report.h"

#include "base/bits.h"
#include "os/identity.h"
#include "os/log.h"
#include "os/signal_calls.h"
#include "os/symbol.h"
#include "os/vm.h"
#include "report/thread_names.h"

#include <errno.h>
#include <string.h>

#define STACK_SIZE (64 * KIB)
#define OUTPUT_SIZE (56 * KIB)
#define BUILD_ID_SIZE 160
#define THREADS_MAX 3

struct report {
    char stack[STACK_SIZE];
    ucontext_t outside, inside;
    void (*write)(struct report *report, void *argument);
    void *argument;
    uint32_t threads[THREADS_MAX];
    size_t thread_count;
    struct text output;
    char buffer[OUTPUT_SIZE];
};

/* One report needs no memory from the kernel. */
SPARSE static struct report first;
static _Atomic bool first_is_taken;

static struct report *report_take(void)
{
    while (atomic_exchange(&first_is_taken, true)) {
        struct report *report = vm_map(sizeof *report);
        if (report)
            return report;
    }
    return &first;
}

static void report_give(struct report *report)
{
    if (report == &first)
        PUBLISH(first_is_taken, false);
    else
        vm_unmap(report, sizeof *report);
}

static void flush(struct report *report)
{
    if (report->output.length)
        log_line(&report->output);
    report->output.length = 0;
}

static void run_inside(struct report *report)
{
    report->output = TEXT_IN(report->buffer);
    report->thread_count = 0;
    report->write(report, report->argument);
    flush(report);
}

void report_run(void (*write)(struct report *report, void *argument), void *argument)
{
    int saved_errno = errno;
    signal_mask mask = signal_set_mask(ALL_SIGNALS);
    struct report *report = report_take();
    report->write = write;
    report->argument = argument;
    getcontext(&report->inside);
    report->inside.uc_stack = (stack_t){.ss_sp = report->stack, .ss_size = STACK_SIZE};
    report->inside.uc_link = &report->outside;
    makecontext(&report->inside, (void (*)(void))run_inside, 1, report);
    swapcontext(&report->outside, &report->inside);
    report_give(report);
    signal_set_mask(mask);
    errno = saved_errno;
}

void report_line(struct report *report, const struct text *line)
{
    if (report->output.length + line->length + sizeof "\n" > OUTPUT_SIZE)
        flush(report);
    text_add(&report->output, report->output.length ? "\n" : "");
    text_add_bytes(&report->output, line->data, line->length);
}

void report_message(struct report *report, const char *message)
{
    char buffer[REPORT_LINE_SIZE];
    struct text line = TEXT_IN(buffer);
    text_add(&line, "cling: ");
    text_add(&line, message);
    report_line(report, &line);
}

static void add_frame(struct report *report, size_t index, uintptr_t address)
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
        module_add_build_id(&build_id, &module);
        text_add(&line, build_id.length ? " build-id " : "");
        text_add_bytes(&line, digits, build_id.length);
    }
    report_line(report, &line);
}

static void note_thread(struct report *report, uint32_t thread)
{
    for (size_t i = 0; i < report->thread_count; i++)
        if (report->threads[i] == thread)
            return;
    if (report->thread_count < THREADS_MAX)
        report->threads[report->thread_count++] = thread;
}

void report_trace(struct report *report, const char *action, const struct trace *trace)
{
    char buffer[REPORT_LINE_SIZE];
    struct text line = TEXT_IN(buffer);
    text_add(&line, "cling:   ");
    text_add(&line, action);
    text_add(&line, " by thread ");
    text_add_decimal(&line, trace->thread);
    text_add(&line, ":");
    report_line(report, &line);
    note_thread(report, trace->thread);
    for (size_t i = 0; i < trace->depth; i++)
        add_frame(report, i, trace->frames[i]);
    if (trace->is_cut) {
        line = TEXT_IN(buffer);
        text_add(&line, "cling:     ... more frames, cut at trace_depth=");
        text_add_decimal(&line, trace->depth);
        report_line(report, &line);
    }
}

void report_thread_names(struct report *report)
{
    flush(report); /* a sandbox may kill the process for opening a file */
    for (size_t i = 0; i < report->thread_count; i++) {
        char name[THREAD_NAME_SIZE];
        thread_name_find(report->threads[i], name);
        char buffer[REPORT_LINE_SIZE];
        struct text line = TEXT_IN(buffer);
        text_add(&line, "cling:   thread ");
        text_add_decimal(&line, report->threads[i]);
        text_add(&line, " is named \"");
        text_add_printable(&line, name, strlen(name));
        text_add(&line, "\"");
        if (name[0])
            report_line(report, &line);
    }
}

void report_forked(void)
{
    STORE(first_is_taken, false);
}
