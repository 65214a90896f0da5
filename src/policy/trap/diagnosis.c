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

/* What is still known of the object. A trace without frames has been forgotten. */
struct evidence {
    const char *start; /* NULL if that has been too */
    size_t size;
    uint32_t site;
    struct trace allocated, freed;
};

struct incident {
    const char *headline, *action;
    const char *address;
    const ucontext_t *context; /* or else the frame */
    const struct frame *frame;
    struct trace trace;
    enum finding finding;
    struct evidence evidence;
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

static void print_headline(const struct incident *incident)
{
    const struct evidence *evidence = &incident->evidence;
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
        text_add_decimal(&line, evidence->size - needs.spare_bytes);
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
    if (incident->finding == FINDING_FREED)
        print_headline(incident);
    else
        log_message("under policy=trap, a child made without fork handlers (by _Fork or clone) "
                    "cannot use the heap");

    if (incident->context)
        trace_of_context(&incident->trace, incident->context);
    report_trace(incident->action, &incident->trace);
    if (incident->finding == FINDING_FREED)
        print_evidence(&incident->evidence);
}

/* Returns whether there was anything to report. */
static bool diagnose(struct incident *incident)
{
    /* A signal may have interrupted the holder, and in a bare child the holder may be gone. */
    bool is_bare_child = fork_was_bypassed();
    bool must_lock = LOAD(trap.holder) != thread_identity() && !is_bare_child;
    signal_mask mask = signal_set_mask(ALL_SIGNALS);
    if (must_lock)
        trap_lock();
    incident->finding = investigate(incident->address, &incident->evidence);
    if (must_lock)
        trap_unlock();

    bool is_ours = incident->finding == FINDING_FREED ||
                   (incident->finding == FINDING_NO_SHEETS && is_bare_child && incident->context);
    /* This can take the trap lock, which comes before the report's. */
    if (is_ours && !incident->context)
        trace_of_frame(&incident->trace, incident->frame);
    if (is_ours)
        report_run(print_incident, incident);
    signal_set_mask(mask);
    return is_ours;
}

bool diagnose_fault(int number, siginfo_t *info, ucontext_t *context)
{
    if (number != SIGSEGV || !area_contains(info->si_addr))
        return false;
    if (fork_mend())
        return true;
    static const struct {
        char headline[32], action[16];
    } words[] = {
        [ACCESS_UNKNOWN] = {"access to freed memory at", "accessed"},
        [ACCESS_READ] = {"read of freed memory at", "read"},
        [ACCESS_WRITE] = {"write to freed memory at", "written"},
    };
    enum access access = interrupted_access(context);
    struct incident incident = {
        .headline = words[access].headline,
        .action = words[access].action,
        .address = info->si_addr,
        .context = context,
    };
    if (!diagnose(&incident))
        return false;
    signals_die(number, info);
    return true;
}

void diagnose_call(const char *headline, const char *action, const char *pointer,
                   const struct frame *frame)
{
    struct incident incident = {
        .headline = headline, .action = action, .address = pointer, .frame = frame};
    if (area_contains(pointer) && diagnose(&incident))
        abort();
}
