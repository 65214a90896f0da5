#include "policy/trap/trap.h"

#include "os/alias.h"
#include "os/log.h"
#include "os/module.h"
#include "os/options.h"
#include "policy/trap/area.h"
#include "policy/trap/diagnosis.h"
#include "policy/trap/fork.h"
#include "policy/trap/history.h"
#include "policy/trap/lane.h"
#include "policy/trap/reclaim.h"
#include "policy/trap/recovery.h"
#include "policy/trap/sample.h"
#include "pool/budget.h"
#include "pool/census.h"
#include "report/thread_names.h"

#include <string.h>

/* Among glibc's objects, these sizes cover every kind of FILE and the tables of thread keys. */
#define LIBC_STATE_MIN 192
#define LIBC_STATE_MAX KIB

/* Under the lock. */
static bool find_placement(const char *address, struct placement *placement)
{
    struct entry entry = area_entry(address);
    return entry.kind == ENTRY_LIVE && window_find(entry_window(entry), address, placement);
}

static enum object_state find(const char *address, struct object *object)
{
    if (!area_contains(address))
        return OBJECT_FOREIGN;
    enum object_state state = OBJECT_NEVER_ISSUED;
    struct placement placement;
    trap_lock();
    if (find_placement(address, &placement)) {
        object->start = placement.start;
        object->size = usable_size_for(placement.size);
        object->custom_site = placement.site;
        state = placement.record->state == RECORD_LIVE ? OBJECT_LIVE : OBJECT_FREED;
    } else if ((object->custom_site = entry_dead_site(area_entry(address), address))) {
        object->start = (char *)address;
        state = OBJECT_FREED;
    }
    trap_unlock();
    return state;
}

static bool resize(const struct object *object, size_t size)
{
    struct placement placement;
    trap_lock();
    bool is_resized = find_placement(object->start, &placement) &&
                      placement.record->state == RECORD_LIVE && lane_resize(&placement, size);
    trap_unlock();
    if (is_resized) {
        census_count(object->size, -1);
        census_count(usable_size_for(size), 1);
    }
    return is_resized;
}

static void reject(enum operation operation, const void *pointer, const struct frame *frame)
{
    static const char *const headlines[] = {
        [OPERATION_FREE] = "double free of",
        [OPERATION_REALLOC] = "realloc of freed pointer",
        [OPERATION_USABLE_SIZE] = "malloc_usable_size of freed pointer",
    };
    diagnose_call(headlines[operation], operation == OPERATION_FREE ? "freed again" : "used",
                  pointer, frame);
}

static bool release(const struct object *object, const struct frame *frame)
{
    struct trace *trace = TRACE_ON_STACK();
    struct placement placement;
    trace_of_frame(trace, frame);
    trap_lock();
    bool is_live =
        find_placement(object->start, &placement) && placement.record->state == RECORD_LIVE;
    if (is_live) {
        history_add_free((struct past_free){.start = placement.start,
                                            .size = placement.size,
                                            .allocated = placement.record->trace,
                                            .freed = history_add_trace(trace)});
        if (options.on_trap == ON_TRAP_CONTINUE)
            recovery_keep_contents(placement.start, placement.size);
        lane_free(&placement);
    }
    trap_unlock();
    if (is_live)
        census_count(object->size, -1);
    else
        reject(OPERATION_FREE, object->start, frame);
    return is_live;
}

/* A copy of the sheets is no snapshot while other threads run, and fork itself follows glibc's
 * streams, thread data and loader records. So the kernel must copy those. */
static bool is_needed_by_fork(const struct request *request)
{
    uintptr_t caller = probe_see_through(request->frame->return_address);
    return module_is_loader(caller) || (module_is_libc(caller) && request->size >= LIBC_STATE_MIN &&
                                        request->size <= LIBC_STATE_MAX);
}

/* Under the lock. Every free with mprotect may take two mappings. */
static bool can_trap(void)
{
    return trap.has_markers || trap_can_map(2);
}

static struct order order_for(const struct request *request)
{
    return (struct order){
        .size = request->size,
        .alignment = max_size(request->alignment, GRANULE),
        .site = request->site->number,
        .grows = request_grows(request),
    };
}

/* Passes if the object cannot trap. */
static enum decision serve(const struct request *request, bool is_sample, void **object)
{
    struct trace *trace = TRACE_ON_STACK();
    trace_of_frame(trace, request->frame);
    struct order order = order_for(request);
    order.is_private = is_sample || is_needed_by_fork(request);
    bool is_zero = false;
    trap_lock();
    bool traps = can_trap() && (!is_sample || sample_has_room(request));
    if (traps) {
        order.trace = history_add_trace(trace);
        order.is_private |= fork_is_under_way();
        *object = lane_allocate(&order, &is_zero);
        trap.trapping += *object != NULL;
    } else if (!is_sample) {
        trap_note_untrapped();
    }
    trap_unlock();

    if (!*object)
        return traps && !is_sample ? DECISION_FAIL : DECISION_PASS;
    census_count(usable_size_for(request->size), 1);
    if (request->zero && !is_zero)
        memset(*object, 0, request->size);
    return DECISION_SERVED;
}

static enum decision allocate_trapping(struct request *request, void **object)
{
    size_t span = request->size + request->alignment;
    struct order order = order_for(request);
    enum budget_verdict verdict = budget_check(order_is_solitary(&order), span);
    if (verdict == BUDGET_SPENT)
        return DECISION_PASS;
    if (verdict == BUDGET_REFUSED || !vm_would_grant(span))
        return DECISION_FAIL;
    request->one_time = true;
    return serve(request, false, object);
}

static enum decision allocate(struct heap *heap, struct request *request, void **object)
{
    if (request->site->policy == POLICY_TRAP)
        return allocate_trapping(request, object);
    if (!options.sample || !sample_is_due(heap, request) || !budget_has_room(false, WINDOW_SIZE))
        return DECISION_PASS;
    return serve(request, true, object);
}

static void trim(void)
{
    trap_lock();
    for (struct sheet *sheet = sheets; sheet; sheet = sheet->next)
        if (sheet->used < sheet->peak)
            sheet_purge(sheet);
    trap_unlock();
}

static void add_statistics(struct text *report)
{
    trap_lock();
    statistics_add_field(report, "trapping_objects", trap.trapping);
    statistics_add_field(report, "untrapped_objects", trap.untrapped);
    statistics_add_field(report, "trap_mappings", trap.mappings);
    trap_unlock();
    statistics_add_field(report, "stale_objects", LOAD(trap.stale_objects));
    statistics_add_field(report, "stale_reports", LOAD(trap.stale_reports));
    statistics_add_field(report, "stale_repeats", LOAD(trap.stale_repeats));
}

static void after_fork(bool in_child)
{
    fork_finish(in_child);
    sample_forked(in_child);
}

const struct policy_part *trap_policy_start(enum policy policy, bool by_rule)
{
    static const struct custom_kind kind = {.find = find, .resize = resize, .release = release};
    static struct policy_part part = {
        .hooks = {.allocate = allocate,
                  .rejecting = reject,
                  .trim = trim,
                  .add_statistics = add_statistics,
                  .before_fork = fork_prepare,
                  .after_fork = after_fork},
        .outside = &trapping_objects,
    };
    bool only_samples = policy != POLICY_TRAP && !by_rule;
    if (only_samples && !options.sample)
        return NULL;
    if (vm_page_size != SMALL_PAGE || !area_start() || !history_start(only_samples)) {
        log_message(vm_page_size != SMALL_PAGE ? "trapping is off: it needs pages of 4K"
                                               : "trapping is off: there is no memory for it");
        return NULL;
    }
    trap.has_markers = options.guard_markers && guard_has_markers();
    budget_start();
    fork_start();
    sample_start();
    thread_names_start();
    signals_watch(diagnose_fault);
    object_custom_head.custom = &kind;
    part.needs.every_allocation = policy == POLICY_TRAP;
    return &part;
}
