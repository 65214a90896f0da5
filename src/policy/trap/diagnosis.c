#include "policy/trap/diagnosis.h"

#include "arch/arch.h"
#include "base/needs.h"
#include "policy/trap/area.h"
#include "policy/trap/bugs.h"
#include "policy/trap/fork.h"
#include "policy/trap/history.h"
#include "policy/trap/recovery.h"
#include "report/report.h"
#include "site/fault.h"

#include <stdlib.h>
#include <string.h>

#define INSTRUCTION_MAX 16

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
    bool was_accessed;
    struct trace *allocated, *freed;
};

struct incident {
    const char *headline, *action;
    const char *address;
    const ucontext_t *context; /* or else the trace */
    struct trace *trace;
    bool may_continue;

    /* The outcome. */
    enum finding finding;
    bool continues;
};

static void recall(struct trace *trace, uint32_t number)
{
    const struct trace *kept = history_trace(number);
    *trace = (struct trace){0};
    if (kept)
        memcpy(trace, kept, trace_size(min_size(kept->depth, options.trace_depth)));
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
        known = (struct past_free){
            .start = placement.start, .size = placement.size, .allocated = placement.record->trace};
        evidence->site = placement.site;
    } else if (!(evidence->site = entry_dead_site(entry, address))) {
        return FINDING_NONE;
    }

    struct past_free *event = history_find_free(address);
    if (event) {
        known = *event;
        event->was_accessed = true;
    }
    evidence->start = known.start;
    evidence->size = known.size;
    evidence->was_accessed = known.was_accessed;
    recall(evidence->allocated, known.allocated);
    recall(evidence->freed, known.freed);
    return FINDING_FREED;
}

/* Without the lock, the pages stay open for as long as their window lasts. */
static bool recover(const char *address, struct evidence *evidence, bool has_lock)
{
    struct pages pages = pages_of(evidence->start, evidence->size);
    if (!pages_contain(pages, address))
        pages = pages_rounded((struct pages){(char *)address, 1}, SMALL_PAGE);
    if (recovery_has_opened(address))
        evidence->was_accessed = true;
    else if (has_lock)
        recovery_note_opened(pages);
    return recovery_open(pages);
}

static void write_headline(struct report *report, const struct incident *incident,
                           const struct evidence *evidence)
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
        text_add_decimal(&line, evidence->size - needs.spare_bytes);
        text_add(&line, " bytes");
    } else {
        text_add(&line, ", in an object whose size is no longer known");
    }
    fault_add_site(&line, evidence->site);
    report_line(report, &line);
}

static void write_freed(struct report *report, const struct incident *incident,
                        const struct evidence *evidence)
{
    write_headline(report, incident, evidence);
    report_trace(report, incident->action, incident->trace);
    if (evidence->freed->depth)
        report_trace(report, "freed", evidence->freed);
    else
        report_message(report, "  freed too long ago for the history to have the stack");
    if (evidence->allocated->depth)
        report_trace(report, "allocated", evidence->allocated);
    else
        report_message(report, "  allocated too long ago for the history to have the stack");
    report_thread_names(report);
}

static void write_if_new(struct report *report, const struct incident *incident,
                         const struct evidence *evidence)
{
    size_t number = bugs_count(incident->trace, evidence->freed);
    if (number == 0)
        return;
    write_freed(report, incident, evidence);
    report_message(report, number < BUGS_MAX
                               ? "  the program continues; repeats of this bug are only counted"
                               : "  the program continues; all further bugs are only counted");
}

static void diagnose(struct report *report, void *argument)
{
    struct incident *incident = argument;
    struct evidence evidence = {.allocated = TRACE_ON_STACK(), .freed = TRACE_ON_STACK()};

    /* In a bare child the lock's holder may be gone. */
    bool is_bare_child = fork_was_bypassed();
    bool has_lock = !is_bare_child && trap_lock_in_handler();
    incident->finding = investigate(incident->address, &evidence);
    incident->continues = incident->finding == FINDING_FREED && incident->may_continue &&
                          recover(incident->address, &evidence, has_lock);
    if (has_lock)
        trap_unlock_in_handler();

    if (incident->finding == FINDING_NO_SHEETS && !(is_bare_child && incident->context))
        incident->finding = FINDING_NONE;
    if (incident->finding == FINDING_NONE || (incident->continues && evidence.was_accessed))
        return;
    if (incident->context) {
        incident->trace = TRACE_ON_STACK();
        trace_of_context(incident->trace, incident->context);
    }

    if (incident->finding == FINDING_NO_SHEETS) {
        report_message(report, "under policy=trap, a child made without fork handlers (by _Fork or "
                               "clone) cannot use the heap");
        report_trace(report, incident->action, incident->trace);
    } else if (incident->continues) {
        write_if_new(report, incident, &evidence);
    } else {
        write_freed(report, incident, &evidence);
        if (incident->may_continue)
            report_message(report, "  the program cannot continue: the kernel gives no mapping");
    }
    incident->trace = NULL;
}

/* Opening the pages would not help a jump into them, or an access that a protection key forbids. */
static bool is_recoverable(const siginfo_t *info, const ucontext_t *context)
{
    return (info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR) &&
           (uintptr_t)info->si_addr - interrupted_pc(context) >= INSTRUCTION_MAX;
}

enum fault_outcome diagnose_fault(int number, const siginfo_t *info, const ucontext_t *context)
{
    if (number != SIGSEGV || !area_contains(info->si_addr))
        return FAULT_FOREIGN;
    if (fork_mend())
        return FAULT_MENDED;
    static const struct {
        char headline[32], action[16];
    } words[] = {
        [ACCESS_UNKNOWN] = {"access to freed memory at", "accessed"},
        [ACCESS_READ] = {"read of freed memory at", "read"},
        [ACCESS_WRITE] = {"write to freed memory at", "written"},
    };
    enum access access = interrupted_access(context, (uintptr_t)info->si_addr);
    struct incident incident = {
        .headline = words[access].headline,
        .action = words[access].action,
        .address = info->si_addr,
        .context = context,
        .may_continue = options.on_trap == ON_TRAP_CONTINUE && is_recoverable(info, context),
    };
    report_run(diagnose, &incident);
    if (incident.finding == FINDING_NONE)
        return FAULT_FOREIGN;
    return incident.continues ? FAULT_MENDED : FAULT_FATAL;
}

void diagnose_call(const char *headline, const char *action, const char *pointer,
                   const struct frame *frame)
{
    if (!area_contains(pointer))
        return;
    struct incident incident = {
        .headline = headline, .action = action, .address = pointer, .trace = TRACE_ON_STACK()};
    trace_of_frame(incident.trace, frame);
    report_run(diagnose, &incident);
    if (incident.finding != FINDING_NONE)
        abort();
}
