#include "policy/nullify/fault.h"

#include "arch/arch.h"
#include "os/log.h"
#include "pool/object.h"
#include "report/report.h"
#include "report/signals.h"
#include "site/fault.h"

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

static void print_use(void *argument)
{
    const struct use *use = argument;
    for (size_t i = 0; i < use->count; i++) {
        char buffer[REPORT_LINE_SIZE];
        struct text line = TEXT_IN(buffer);
        text_add(&line, i == 0 ? "cling: use of invalidated pointer " : "cling:   or of ");
        text_add_hex(&line, use->pointers[i]);
        struct object object;
        if (object_find((void *)(use->pointers[i] ^ CLING_INVALID_BIT), &object) != OBJECT_UNKNOWN)
            fault_add_site(&line, object_site(&object));
        log_line(&line);
    }
    struct trace trace;
    trace_of_context(&trace, use->context);
    report_trace("used", &trace);
}

static bool handle_fault(int number, siginfo_t *info, ucontext_t *context)
{
    /* An address with the top bit set gives a fault that comes with no details. */
    struct use use = {.context = context};
    if (info->si_code == SI_KERNEL)
        find_pointers(&use);
    if (use.count == 0)
        return false;
    report_run(print_use, &use);
    signals_die(number, info);
    return true;
}

void fault_watch(void)
{
    signals_watch(handle_fault);
}
