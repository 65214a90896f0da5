/* libunwind is driven as if for another process, through accessors of our own. Its local mode
 * takes the loader's lock, and tests addresses by writing them to a pipe whose descriptor numbers
 * the program may have reused.
 *
 * It steps over an imaginary frame: the registers hold marker values, and a load from a marker
 * yields another. The markers that come out spell the rule, and no real stack is read. */
#include "site/frame_rule.h"

#include "arch/arch.h"
#include "base/bits.h"
#include "os/log.h"
#include "os/module.h"
#include "site/pinned.h"
#include "site/unwinder.h"

#include <errno.h>
#include <libunwind.h>
#include <string.h>

/* How far from a call its function is searched for a switch of stacks. */
#define SWITCH_REACH KIB

/* The form of .eh_frame_hdr that linkers write: version 1, and a sorted table of 32-bit pairs. */
static const unsigned char table_signature[] = {0x01, 0x1b, 0x03, 0x3b};
#define TABLE_COUNT_OFFSET 8
#define TABLE_OFFSET 12
#define TABLE_ENTRY_SIZE 8

/* Exported for the use of accessors, but declared in no installed header. */
extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                              unw_proc_info_t *, int, void *);

struct step {
    unw_word_t ip;
    struct marked_step marks;
    struct unwind_notes notes;
    bool is_pinned;
    unw_word_t function_start, function_end;
    struct module module; /* that was last read from */
};

/* libunwind has locks of its own, so fork waits here for a step to end. This also covers the
 * step and the cursor, which are too large for a small stack. */
static struct lock lock;
static _Atomic uintptr_t lock_holder;
static enum { UNWINDER_UNTRIED, UNWINDER_WORKS, UNWINDER_BROKEN } health;
SPARSE static struct { /* together, so that a step touches few pages */
    struct step step;
    unw_cursor_t cursor;
    /* unw_create_addr_space would call malloc, which may be the program's own and not ready. It
     * only puts the accessors into zeroed memory, of which a space without a cache uses the start.
     */
    _Alignas(CACHE_LINE) char address_space[128 * KIB];
} memory;

static _Atomic bool ready;

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *procedure,
                          int need_unwind_info, void *argument)
{
    struct step *step = argument;
    /* With any other error libunwind would go on to guess. */
    struct module module;
    if (!module_find(ip, &module) || !module.unwind_table ||
        memcmp(module.unwind_table, table_signature, sizeof table_signature) != 0)
        return -UNW_ESTOPUNWIND;
    uint32_t count;
    memcpy(&count, module.unwind_table + TABLE_COUNT_OFFSET, sizeof count);
    unwind_notes_read(&step->notes, module.unwind_table, module.unwind_table + TABLE_OFFSET, count,
                      ip);
    unw_dyn_info_t table = {
        .start_ip = module.start,
        .end_ip = module.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (unw_word_t)module.unwind_table,
                  .table_data = (unw_word_t)module.unwind_table + TABLE_OFFSET,
                  .table_len = (size_t)count * TABLE_ENTRY_SIZE / sizeof(unw_word_t)},
    };
    if (UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, procedure, need_unwind_info, step) <
        0)
        return -UNW_ESTOPUNWIND;
    struct procedure found = {procedure->start_ip, procedure->handler, procedure->lsda};
    step->function_start = procedure->start_ip;
    step->function_end = procedure->end_ip;
    step->is_pinned = call_is_pinned(ip, &module, &found);
    return 0;
}

static void put_procedure(unw_addr_space_t space, unw_proc_info_t *procedure, void *step)
{
    (void)space, (void)procedure, (void)step;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is libunwind's
static int find_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *step)
{
    (void)space, (void)address, (void)step;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    (void)space;
    struct step *step = argument;
    if (write)
        return -UNW_EINVAL;
    if (address >= MARK_SP - FRAME_MAX) {
        step->marks.first_load = step->marks.first_load ? step->marks.first_load : address;
        *value = address + MARK_LOADED;
    } else if (module_contains(&step->module, address) || module_find(address, &step->module)) {
        memcpy(value, (const void *)address, sizeof *value);
        *value = unwind_notes_filter(&step->notes, address, *value);
    } else {
        return -UNW_EINVAL;
    }
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *argument)
{
    (void)space;
    const struct step *step = argument;
    *value = number == UNWIND_PC              ? step->ip
             : number == UNW_REG_SP           ? MARK_SP
             : number == UNWIND_FRAME_POINTER ? MARK_FP
             : number == UNWIND_LINK          ? MARK_LINK
                                              : 0;
    return write || !*value ? -UNW_EBADREG : 0;
}

void frame_rules_start(void)
{
    if (LOAD(ready))
        return;
    unwinder_start();
    PUBLISH(ready, true);
}

static struct frame_rule rule_of(const struct step *step)
{
    struct frame_rule rule = frame_rule_of_marks(&step->marks, &step->notes);
    if (rule.kind == FRAME_NONE)
        return rule;
    enum stack_change change =
        machine_stack_change(max_size(step->function_start, step->ip - SWITCH_REACH),
                             min_size(step->function_end, step->ip + SWITCH_REACH));
    if (rule.kind == FRAME_STACK_POINTER && change != STACK_FIXED)
        return (struct frame_rule){0};
    rule.is_pinned = step->is_pinned;
    rule.may_switch = change == STACK_LOADED;
    return rule;
}

static struct frame_rule rule_by_stepping(uintptr_t ip, bool is_at_call)
{
    struct step *step = &memory.step;
    *step = (struct step){.ip = ip, .marks.is_at_call = is_at_call};
    struct marked_step *marks = &step->marks;
    unw_cursor_t *cursor = &memory.cursor;
    unwinder_begin_step();
    if (unw_init_remote(cursor, (unw_addr_space_t)memory.address_space, step) < 0 ||
        unw_step(cursor) <= 0 || unw_get_reg(cursor, UNW_REG_IP, &marks->ip) < 0 ||
        unw_get_reg(cursor, UNW_REG_SP, &marks->sp) < 0 ||
        unw_get_reg(cursor, UNWIND_FRAME_POINTER, &marks->fp) < 0 || !step->function_start ||
        (is_at_call && !machine_follows_call(ip + 1)))
        return (struct frame_rule){0};
    return rule_of(step);
}

/* `context` is the positions at either end of a frame. */
static bool is_in_frame(uintptr_t address, void *context)
{
    const struct frame_position *ends = context;
    return address >= ends[0].sp && address < ends[1].sp;
}

/* Whether the rule of the caller, whose frame this is, leads to where the compiler says. */
static NOINLINE bool caller_has_right_rule(const struct frame *outer)
{
    struct frame_position ends[] = {frame_caller(THIS_FRAME), frame_caller(outer)};
    struct frame_position at = ends[0];
    struct frame_rule rule = rule_by_stepping(frame_return_address(&at) - 1, true);
    return frame_step(&at, rule, is_in_frame, ends) && at.sp == ends[1].sp && at.fp == ends[1].fp &&
           frame_return_address(&at) == outer->return_address;
}

/* libunwind's structures differ between versions of one soname, and a wrong one fails in silence.
 * So the first rule to be read is one whose answer is known. */
static NOINLINE COLD void unwinder_try(void)
{
    *unw_get_accessors((unw_addr_space_t)memory.address_space) = (unw_accessors_t){
        .find_proc_info = find_procedure,
        .put_unwind_info = put_procedure,
        .get_dyn_info_list_addr = find_dynamic_info,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    health = caller_has_right_rule(THIS_FRAME) ? UNWINDER_WORKS : UNWINDER_BROKEN;
    if (health == UNWINDER_BROKEN)
        log_message("libunwind cannot read libcling's own frames, so the callers of a wrapper will "
                    "share memory; rebuild libcling on this system");
}

static bool read_at(uintptr_t ip, bool is_at_call, struct frame_rule *rule, uintptr_t *function)
{
    if (!ACQUIRE(ready) || LOAD(lock_holder) == thread_identity())
        return false;
    int saved_errno = errno;
    lock_acquire(&lock);
    STORE(lock_holder, thread_identity());
    if (health == UNWINDER_UNTRIED)
        unwinder_try();
    *rule = health == UNWINDER_WORKS ? rule_by_stepping(ip, is_at_call) : (struct frame_rule){0};
    *function = health == UNWINDER_WORKS ? memory.step.function_start : 0;
    STORE(lock_holder, 0);
    lock_release(&lock);
    errno = saved_errno;
    return true;
}

bool frame_rule_read(uintptr_t return_address, struct frame_rule *rule, uintptr_t *function)
{
    return read_at(return_address - 1, true, rule, function);
}

bool frame_rule_read_interrupted(uintptr_t instruction, struct frame_rule *rule)
{
    return read_at(instruction, false, rule, &(uintptr_t){0});
}

void frame_rule_locks(lock_action *action)
{
    action(&lock);
}
