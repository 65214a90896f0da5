#include "policy/nullify/fault.h"

#include "arch/arch.h"
#include "os/log.h"
#include "policy/nullify/origin.h"
#include "report/report.h"
#include "report/signals.h"

#include <stdlib.h>

struct use {
    const ucontext_t *context;
    uintptr_t pointers[GENERAL_REGISTERS];
    size_t count;
};

/* The processor does not say which address it refused, so every register is a suspect. */
static void find_pointers(struct use *use)
{
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) {
        uintptr_t value = general_register(use->context, i);
        bool is_new = pointer_is_invalidated(value);
        for (size_t seen = 0; seen < use->count; seen++)
            is_new &= use->pointers[seen] != value;
        if (is_new)
            use->pointers[use->count++] = value;
    }
}

static void write_use(struct report *report, void *argument)
{
    const struct use *use = argument;
    for (size_t i = 0; i < use->count; i++) {
        char buffer[REPORT_LINE_SIZE];
        struct text line = TEXT_IN(buffer);
        text_add(&line, i == 0 ? "cling: use of invalidated pointer " : "cling:   or of ");
        text_add_hex(&line, use->pointers[i]);
        fault_add_site(&line, origin_find((char *)(use->pointers[i] ^ POINTER_INVALID_BITS)));
        report_line(report, &line);
    }
    struct trace *trace = TRACE_ON_STACK();
    trace_of_context(trace, use->context);
    report_trace(report, "used", trace);
    report_thread_names(report);
}

static enum fault_outcome handle_fault(int number, const siginfo_t *info, const ucontext_t *context)
{
    (void)number;
    struct use use = {.context = context};
    if (fault_may_be_of_invalid_pointer(info, context))
        find_pointers(&use);
    if (use.count == 0)
        return FAULT_FOREIGN;
    report_run(write_use, &use);
    return FAULT_FATAL;
}

void fault_reject(enum operation operation, const void *pointer, const struct frame *frame)
{
    (void)frame;
    static const char *const headlines[] = {
        [OPERATION_FREE] = "cling: free of invalidated pointer ",
        [OPERATION_REALLOC] = "cling: realloc of invalidated pointer ",
        [OPERATION_USABLE_SIZE] = "cling: malloc_usable_size of invalidated pointer ",
    };
    if (!pointer_is_invalidated((uintptr_t)pointer))
        return;
    char buffer[REPORT_LINE_SIZE];
    struct text line = TEXT_IN(buffer);
    text_add(&line, headlines[operation]);
    text_add_hex(&line, (uintptr_t)pointer);
    fault_add_site(&line, origin_find((char *)((uintptr_t)pointer ^ POINTER_INVALID_BITS)));
    log_line(&line);
    abort();
}

void fault_watch(void)
{
    signals_watch(handle_fault);
}
