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

#define MARK_SP ((unw_word_t)0x4100 << 48)
#define MARK_FP ((unw_word_t)0x4200 << 48)
#define MARK_LOADED ((unw_word_t)0x0001 << 48) /* added to an address, the word stored there */
#define FRAME_MAX GIB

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

/* libunwind has locks of its own, so fork waits here for a step to end. This also covers the
 * cursor, which is too large for a small stack. */
static struct lock lock;
static _Atomic uintptr_t lock_holder;
static enum { UNWINDER_UNTRIED, UNWINDER_WORKS, UNWINDER_BROKEN } health;
SPARSE static struct { /* together, so that a step touches few pages */
    unw_cursor_t cursor;
    /* unw_create_addr_space would call malloc, which may be the program's own and not ready. It
     * only puts the accessors into zeroed memory, of which a space without a cache uses the start.
     */
    _Alignas(CACHE_LINE) char address_space[128 * KIB];
} memory;

static _Atomic bool ready;

struct step {
    unw_word_t ip;
    unw_word_t first_load;
    bool is_at_call;
    bool is_pinned;
    unw_word_t function_start, function_end;
    struct module module; /* that was last read from */
};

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
        step->first_load = step->first_load ? step->first_load : address;
        *value = address + MARK_LOADED;
    } else if (module_contains(&step->module, address) || module_find(address, &step->module)) {
        memcpy(value, (const void *)address, sizeof *value);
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
    if (write || (number != UNW_REG_IP && number != UNW_REG_SP && number != UNWIND_FRAME_POINTER))
        return -UNW_EBADREG;
    *value = number == UNW_REG_IP ? step->ip : number == UNW_REG_SP ? MARK_SP : MARK_FP;
    return 0;
}

void frame_rules_start(void)
{
    if (LOAD(ready))
        return;
    unwinder_start();
    PUBLISH(ready, true);
}

static struct frame_rule rule_of(const struct step *step, enum frame_rule_kind kind,
                                 unw_word_t offset, unw_word_t saved_fp)
{
    enum stack_change change =
        machine_stack_change(max_size(step->function_start, step->ip - SWITCH_REACH),
                             min_size(step->function_end, step->ip + SWITCH_REACH));
    if (kind == FRAME_STACK_POINTER && change != STACK_FIXED)
        return (struct frame_rule){0};
    return (struct frame_rule){(int32_t)offset, (uint16_t)saved_fp, kind, step->is_pinned,
                               change == STACK_LOADED};
}

/* The rule that gave the caller these registers. */
static struct frame_rule rule_from(const struct step *step, unw_word_t ip, unw_word_t sp,
                                   unw_word_t fp)
{
    const struct frame_rule none = {0};
    if (ip != sp - sizeof(uintptr_t) + MARK_LOADED)
        return none;
    if (sp == step->first_load + MARK_LOADED && MARK_FP - step->first_load < FRAME_MAX &&
        fp == MARK_FP + MARK_LOADED)
        return rule_of(step, FRAME_REALIGNED, step->first_load - MARK_FP, 0);

    unw_word_t saved_fp = fp == MARK_FP ? 0 : sp + MARK_LOADED - fp;
    if (saved_fp > UINT16_MAX)
        return none;
    /* A frame of just the return address cannot make an aligned call. It is what hand-written
     * code at the base of a coroutine's stack claims when it says nothing. */
    if (sp - MARK_SP < FRAME_MAX && sp - MARK_SP > (step->is_at_call ? sizeof(uintptr_t) : 0))
        return rule_of(step, FRAME_STACK_POINTER, sp - MARK_SP, saved_fp);
    if (sp - MARK_FP < FRAME_MAX && saved_fp)
        return rule_of(step, FRAME_FRAME_POINTER, sp - MARK_FP, saved_fp);
    return none;
}

static struct frame_rule rule_by_stepping(struct step *step)
{
    unw_word_t ip;
    unw_word_t sp;
    unw_word_t fp;
    unw_cursor_t *cursor = &memory.cursor;
    unwinder_begin_step();
    if (unw_init_remote(cursor, (unw_addr_space_t)memory.address_space, step) < 0 ||
        unw_step(cursor) <= 0 || unw_get_reg(cursor, UNW_REG_IP, &ip) < 0 ||
        unw_get_reg(cursor, UNW_REG_SP, &sp) < 0 ||
        unw_get_reg(cursor, UNWIND_FRAME_POINTER, &fp) < 0 ||
        (step->is_at_call && !machine_follows_call(step->ip + 1)))
        return (struct frame_rule){0};
    return rule_from(step, ip, sp, fp);
}

/* Whether the caller's rule comes out as that of a function with a frame pointer. */
static NOINLINE bool caller_has_standard_rule(void)
{
    uintptr_t address = (uintptr_t)__builtin_return_address(0);
    struct step step = {.ip = address - 1, .is_at_call = true};
    struct frame_rule rule = rule_by_stepping(&step);
    return rule.kind == FRAME_FRAME_POINTER && rule.offset == sizeof(struct frame) &&
           rule.saved_fp == sizeof(struct frame);
}

/* libunwind's structures differ between versions of one soname, and a wrong one fails in silence.
 * So the first rule to be read is one whose answer is known. */
static NOINLINE COLD void unwinder_try(void)
{
    __asm__ volatile("" : : "r"(__builtin_frame_address(0))); /* gives this a frame pointer */
    *unw_get_accessors((unw_addr_space_t)memory.address_space) = (unw_accessors_t){
        .find_proc_info = find_procedure,
        .put_unwind_info = put_procedure,
        .get_dyn_info_list_addr = find_dynamic_info,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    health = caller_has_standard_rule() ? UNWINDER_WORKS : UNWINDER_BROKEN;
    if (health == UNWINDER_BROKEN)
        log_message("libunwind cannot read libcling's own frames, so the callers of a wrapper will "
                    "share memory; rebuild libcling on this system");
}

static bool read_at(struct step *step, struct frame_rule *rule)
{
    if (!ACQUIRE(ready) || LOAD(lock_holder) == thread_identity())
        return false;
    int saved_errno = errno;
    lock_acquire(&lock);
    STORE(lock_holder, thread_identity());
    if (health == UNWINDER_UNTRIED)
        unwinder_try();
    *rule = health == UNWINDER_WORKS ? rule_by_stepping(step) : (struct frame_rule){0};
    STORE(lock_holder, 0);
    lock_release(&lock);
    errno = saved_errno;
    return true;
}

bool frame_rule_read(uintptr_t return_address, struct frame_rule *rule, uintptr_t *function)
{
    struct step step = {.ip = return_address - 1, .is_at_call = true};
    bool is_read = read_at(&step, rule);
    *function = step.function_start;
    return is_read;
}

bool frame_rule_read_interrupted(uintptr_t instruction, struct frame_rule *rule)
{
    return read_at(&(struct step){.ip = instruction}, rule);
}

void frame_rule_locks(lock_action *action)
{
    action(&lock);
}
