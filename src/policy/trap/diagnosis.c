#include "policy/trap/diagnosis.h"

#include "arch/arch.h"
#include "os/log.h"
#include "policy/policy.h"
#include "policy/trap/area.h"
#include "policy/trap/fork.h"
#include "policy/trap/history.h"
#include "policy/trap/window.h"
#include "report/report.h"
#include "site/fault.h"

#include <stdlib.h>

enum finding {
    FINDING_NONE,
    FINDING_FREED,
    FINDING_NO_SHEETS, /* a live object, in a child that lacks its pages */
};

struct incident {
    const char *headline, *action;
    const char *address;
    const ucontext_t *context; /* or else the frame */
    const struct frame *frame;
    enum finding finding;
};

/* What is still known of the object. A trace without frames has been forgotten. */
struct evidence {
    const char *start; /* NULL if that has been too */
    size_t size;
    uint32_t site;
    struct trace allocated, freed;
};

static void recall(struct trace *trace, uint32_t number)
{
    const struct trace *kept = history_trace(number);
    if (kept)
        *trace = *kept;
}

static enum finding investigate(const char *address, struct evidence *evidence)
{
    struct entry entry = area_entry(address);
    struct past_free known = {0};
    struct placement placement;
    if (entry.kind == ENTRY_LIVE) {
        if (!window_find(entry_window(entry), address, &placement))
            return FINDING_NONE;
        if (placement.record->state == RECORD_LIVE)
            return placement.window->view_count ? FINDING_NO_SHEETS : FINDING_NONE;
        known = (struct past_free){placement.start, placement.size, placement.record->trace, 0};
        evidence->site = placement.site;
    } else if (!(evidence->site = entry_dead_site(entry, address))) {
        return FINDING_NONE;
    }

    const struct past_free *event = history_find_free(address);
    known = event ? *event : known;
    evidence->start = known.start;
    evidence->size = known.size;
    recall(&evidence->allocated, known.allocated);
    recall(&evidence->freed, known.freed);
    return FINDING_FREED;
}

static void print_headline(const struct incident *incident, const struct evidence *evidence)
{
    char buffer[REPORT_LINE_SIZE];
    struct text line = TEXT_IN(buffer);
    text_add(&line, "cling: ");
    text_add(&line, incident->headline);
    text_add(&line, " ");
    text_add_hex(&line, (uintptr_t)incident->address);
    if (evidence->start) {
        ptrdiff_t offset = incident->address - evidence->start;
        text_add(&line, offset < 0 ? ", at offset -" : ", at offset ");
        text_add_decimal(&line, (uint64_t)labs(offset));
        text_add(&line, " in an object of ");
        text_add_decimal(&line, evidence->size - policies.spare_bytes);
        text_add(&line, " bytes");
    } else {
        text_add(&line, ", in an object whose size is no longer known");
    }
    fault_add_site(&line, evidence->site);
    log_line(&line);
}

static void print_evidence(const struct evidence *evidence)
{
    if (evidence->freed.depth)
        report_trace("freed", &evidence->freed);
    else
        log_message("  freed too long ago for the history to have the stack");
    if (evidence->allocated.depth)
        report_trace("allocated", &evidence->allocated);
    else
        log_message("  allocated too long ago for the history to have the stack");
}

static void print_incident(void *argument)
{
    struct incident *incident = argument;
    struct evidence evidence = {0};

    /* A signal may have interrupted the holder, and in a bare child the holder may be gone. */
    bool is_bare_child = fork_was_bypassed();
    bool must_lock = LOAD(trap.holder) != thread_identity() && !is_bare_child;
    if (must_lock)
        trap_lock();
    incident->finding = investigate(incident->address, &evidence);
    if (must_lock)
        trap_unlock();

    if (incident->finding == FINDING_FREED)
        print_headline(incident, &evidence);
    else if (incident->finding == FINDING_NO_SHEETS && is_bare_child && incident->context)
        log_message("under policy=trap, a child made without fork handlers (by _Fork or clone) "
                    "cannot use the heap");
    else
        incident->finding = FINDING_NONE;
    if (incident->finding == FINDING_NONE)
        return;

    struct trace trace;
    if (incident->context)
        trace_of_context(&trace, incident->context);
    else
        trace_of_frame(&trace, incident->frame);
    report_trace(incident->action, &trace);
    if (incident->finding == FINDING_FREED)
        print_evidence(&evidence);
}

bool diagnose_fault(int number, siginfo_t *info, ucontext_t *context)
{
    if (number != SIGSEGV || !area_contains(info->si_addr))
        return false;
    if (fork_mend())
        return true;
    bool is_write = interrupted_in_write(context);
    struct incident incident = {
        .headline = is_write ? "write to freed memory at" : "read of freed memory at",
        .action = is_write ? "written" : "read",
        .address = info->si_addr,
        .context = context,
    };
    report_run(print_incident, &incident);
    if (incident.finding != FINDING_NONE)
        signals_die(number, info);
    return incident.finding != FINDING_NONE;
}

void diagnose_call(const char *headline, const char *action, const char *pointer,
                   const struct frame *frame)
{
    struct incident incident = {headline, action, pointer, NULL, frame, FINDING_NONE};
    if (area_contains(pointer))
        report_run(print_incident, &incident);
    if (incident.finding != FINDING_NONE)
        abort();
}
