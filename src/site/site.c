#include "site/site.h"

#include "os/module.h"
#include "os/options.h"
#include "site/trial.h"

#include <cling_compiler.h>
#include <gnu/libc-version.h>

/* Every caller of a function that sizes buffers sees many sizes too, right up to main. So only
 * this many levels of one path are taken for wrappers on that ground. */
#define GUESSES_MAX 2

struct table site_table = TABLE_EMPTY;
struct registry site_registry;

static unsigned callers_wanted;
static _Atomic size_t overflows;

uint32_t sites_count(void)
{
    return ACQUIRE(site_registry.count);
}

size_t sites_overflows(void)
{
    return LOAD(overflows);
}

void sites_set_context_depth(unsigned callers)
{
    callers_wanted = callers;
}

bool sites_start(void)
{
    while (LOAD(site_registry.count) < SITES_BUILT_IN) {
        uint32_t number = LOAD(site_registry.count);
        struct site *site = registry_add(&site_registry, sizeof *site);
        if (!site)
            return false;
        site->number = number;
        STORE(site->through, site_key_of(number, STEP_SLOW));
        STORE(site->role, number == SITE_OVERFLOW ? ROLE_OPEN
                          : number == SITE_SINGLE ? ROLE_PLAIN
                                                  : ROLE_ROOT);
    }
    return true;
}

static bool is_in_libc(const struct call *call)
{
    struct module libc;
    return call && module_find((uintptr_t)gnu_get_libc_version(), &libc) &&
           module_contains(&libc, call->address);
}

/* Sets what a node has from its path. `rule` is the parent's. */
static void site_inherit(struct site *site, struct site *parent, struct frame_rule rule)
{
    site->parent = parent;
    site->in_loader = parent->in_loader ||
                      (site->call && parent->callers == 0 && LOAD(parent->role) != ROLE_CALLER &&
                       module_is_loader(site->call->address));
    site->is_exact = parent->is_exact;
    if (!rule.kind) { /* the first return address, right above malloc's own frame */
        site->fp_distance = sizeof(struct frame);
        return;
    }
    bool is_caller = LOAD(parent->role) == ROLE_CALLER;
    site->wrappers = parent->wrappers + !is_caller;
    site->callers = parent->callers + is_caller;
    /* How deep in libc an allocation lies depends on its version, and says nothing of the program.
     * The bound is for libc's recursive functions. */
    site->libc_callers =
        parent->libc_callers + (is_caller && parent->libc_callers == parent->callers &&
                                parent->callers < options.unwind_depth &&
                                is_in_libc(parent->call) && is_in_libc(site->call));
    site->guesses = parent->guesses + (!is_caller && LOAD(parent->call->verdict) == VERDICT_PLAIN);

    size_t distance = rule.saved_fp;
    if (!distance && rule.kind == FRAME_STACK_POINTER && parent->fp_distance)
        distance = parent->fp_distance + (size_t)rule.offset;
    site->fp_distance = distance <= UINT16_MAX ? (uint16_t)distance : 0;
}

/* Adds a node, with the lock held. One without a call is a root. */
static struct site *site_add(struct site *parent, struct frame_rule rule, uintptr_t address,
                             struct call *call)
{
    uint32_t number = LOAD(site_registry.count);
    struct site *site = registry_add(&site_registry, sizeof *site);
    if (!site)
        return NULL;
    site->number = number;
    site->call = call;
    site_inherit(site, parent, rule);
    if (parent->number == SITE_CONTEXT)
        site->is_exact = address & CLING_CONTEXT_DIRECT;
    if (call) {
        site->next = call->sites;
        call->sites = site;
    }
    if (!call || parent->number == SITE_NAMED) {
        STORE(site->through, site_key_of(number, STEP_SLOW));
        STORE(site->role, call && !callers_wanted ? ROLE_PLAIN : ROLE_ROOT);
    }
    uint32_t key = LOAD(site->role) == ROLE_ROOT ? LOAD(site->through) : site_key_of(number, 0);
    return table_set(&site_table, address, LOAD(parent->through), key) ? site : NULL;
}

static struct site *site_find(const struct site *parent, uintptr_t address)
{
    uint32_t key = table_lookup(table_view(&site_table), address, ACQUIRE(parent->through));
    return key ? site_numbered(key >> STEP_WIDTH) : NULL;
}

static bool may_add(void)
{
    return LOAD(site_registry.count) - SITES_BUILT_IN < options.site_limit;
}

static NOINLINE struct site *site_find_or_add(struct site *parent, struct frame_rule rule,
                                              uintptr_t address)
{
    bool is_address = parent->number != SITE_TOKEN && parent->number != SITE_CONTEXT;
    struct call *call = is_address && may_add() ? call_at(address) : NULL;
    lock_acquire(&sites_lock);
    struct site *site = site_find(parent, address);
    if (!site && may_add() && (call || !is_address))
        site = site_add(parent, rule, address, call);
    lock_release(&sites_lock);
    if (site)
        return site;
    TALLY(overflows, 1);
    return site_numbered(SITE_OVERFLOW);
}

static struct site *site_child(struct site *parent, struct frame_rule rule, uintptr_t address)
{
    struct site *site = site_find(parent, address);
    return site ? site : site_find_or_add(parent, rule, address);
}

struct site *site_for_value(uint32_t parent, uintptr_t value)
{
    if (!options.pools)
        return site_numbered(parent == SITE_NAMED ? SITE_SINGLE : SITE_STACK);
    return site_child(site_numbered(parent), (struct frame_rule){0}, value);
}

static uint32_t step_for(const struct site *site, struct frame_rule rule)
{
    const size_t word = sizeof(uintptr_t);
    size_t offset = (size_t)rule.offset;
    if (rule.kind == FRAME_STACK_POINTER && offset % word == 0 && offset / word < STEP_FP)
        return (uint32_t)(offset / word);
    if (rule.kind == FRAME_FRAME_POINTER && offset == sizeof(struct frame) && site->fp_distance &&
        site->fp_distance % word == 0 && site->fp_distance / word < STEP_SLOW - STEP_FP)
        return STEP_FP + (uint32_t)(site->fp_distance / word);
    return STEP_SLOW;
}

/* The role that a node should have now, if it has a rule. */
static enum role role_wanted(struct site *site)
{
    enum role end = ROLE_PLAIN;
    if (site->callers == 0 && options.unwind_depth > 0) {
        enum verdict verdict = trial_verdict(site->call);
        if (verdict == VERDICT_OPEN)
            return ROLE_OPEN;
        bool guessed = LOAD(site->has_many_sizes) && site->guesses < GUESSES_MAX;
        if (verdict == VERDICT_WRAPPER || guessed) {
            if (site->wrappers < options.unwind_depth)
                return ROLE_WRAPPER;
            end = ROLE_AT_BOUND;
        }
    }
    return site->callers < callers_wanted + site->libc_callers && !site->is_exact ? ROLE_CALLER
                                                                                  : end;
}

static bool role_goes_on(enum role role)
{
    return role == ROLE_WRAPPER || role == ROLE_CALLER;
}

/* Brings a node's role up to date. A path only ever gets longer. */
static void site_classify(struct site *site)
{
    enum role role = role_wanted(site);
    struct frame_rule rule = {0};
    if (role == ROLE_OPEN || (role_goes_on(role) && !call_frame_rule(site->call, &rule)))
        return;
    if (role_goes_on(role) && rule.kind == FRAME_NONE)
        role = ROLE_NO_FRAME_RULE;

    lock_acquire(&sites_lock);
    if (role > LOAD(site->role) && !role_goes_on(LOAD(site->role))) {
        if (role_goes_on(role))
            PUBLISH(site->through, site_key_of(site->number, step_for(site, rule)));
        PUBLISH(site->role, role);
        if (role_goes_on(role) && !LOAD(site->call->unloaded))
            table_set(&site_table, site->call->address, LOAD(site->parent->through),
                      LOAD(site->through));
    }
    lock_release(&sites_lock);
}

/* Moves the cursor on from a node whose rule is known, and returns the node there. */
static struct site *site_step(struct site *site, struct cursor *cursor)
{
    struct frame_rule rule;
    call_frame_rule(site->call, &rule);
    if (!cursor_step(cursor, rule))
        return site_numbered(SITE_OVERFLOW);
    return site_child(site, rule, cursor->address);
}

/* Follows a path from a node for as long as the roles say. */
static struct site *site_follow(struct site *site, struct cursor *cursor)
{
    for (;;) {
        if (ACQUIRE(site->role) == ROLE_OPEN && site->call)
            site_classify(site);
        if (!role_goes_on(ACQUIRE(site->role)))
            return site;
        site = site_step(site, cursor);
    }
}

/* Under pools=0 every return address leads straight to the one site. */
static struct site *site_single(uintptr_t address)
{
    uint32_t key = site_key_of(SITE_SINGLE, 0);
    lock_acquire(&sites_lock);
    if (site_table.count < options.site_limit)
        table_set(&site_table, address, KEY_OF_STACK, key);
    lock_release(&sites_lock);
    return site_numbered(SITE_SINGLE);
}

struct site *site_resolve(struct site *root, struct cursor *cursor)
{
    if (LOAD(root->role) != ROLE_ROOT)
        return root;
    if (!options.pools)
        return site_single(cursor->address);
    return site_follow(site_child(root, (struct frame_rule){0}, cursor->address), cursor);
}

struct site *site_resolve_fully(struct site *site, struct cursor cursor)
{
    struct frame_rule rule;
    while (site->call && !site_is_complete(site) && call_frame_rule(site->call, &rule)) {
        if (rule.kind == FRAME_NONE || site->wrappers >= options.unwind_depth) {
            /* No verdict could make this path longer, but for its context. */
            if (rule.kind != FRAME_NONE && callers_wanted && !site->is_exact)
                break;
            uint8_t open = ROLE_OPEN;
            atomic_compare_exchange_strong(
                &site->role, &open, rule.kind == FRAME_NONE ? ROLE_NO_FRAME_RULE : ROLE_AT_BOUND);
            break;
        }
        PUBLISH(site->through, site_key_of(site->number, step_for(site, rule)));
        site = site_follow(site_step(site, &cursor), &cursor);
    }
    return site;
}

/* Returns whether this is the class that gives the site many sizes. */
static bool site_add_class(struct site *site, unsigned size_class)
{
    if (LOAD(site->has_many_sizes))
        return false;
    for (size_t i = 0; i < COUNT_OF(site->classes); i++) {
        uint16_t seen = LOAD(site->classes[i]);
        if ((!seen && atomic_compare_exchange_strong(&site->classes[i], &seen, size_class)) ||
            seen == size_class)
            return false;
    }
    STORE(site->has_many_sizes, true);
    return true;
}

/* The children of a node with ROLE_CALLER count as callers for good. To go on as a wrapper instead,
 * it gives its place in the trie to a new node. */
static bool site_replace_by_wrapper(struct site *site)
{
    struct site *parent = site->parent;
    struct frame_rule rule = {0};
    if (LOAD(parent->role) != ROLE_ROOT && !call_frame_rule(parent->call, &rule))
        return false;
    lock_acquire(&sites_lock);
    struct site *wrapper = may_add() && site_find(parent, site->call->address) == site
                               ? site_add(parent, rule, site->call->address, site->call)
                               : NULL;
    if (wrapper)
        STORE(wrapper->has_many_sizes, true);
    lock_release(&sites_lock);
    return wrapper != NULL;
}

bool site_note_class(struct site *site, unsigned size_class)
{
    bool is_new = site_add_class(site, size_class);
    if (site->callers) {
        while (site->callers)
            site = site->parent;
        site_add_class(site, size_class);
        return role_wanted(site) == ROLE_WRAPPER && site_replace_by_wrapper(site);
    }
    if (!is_new || !site->call || site->parent->number == SITE_NAMED)
        return false;
    site_classify(site);
    return role_goes_on(ACQUIRE(site->role));
}

void sites_forget_module(const void *record)
{
    lock_acquire(&sites_lock);
    for (const struct call *call = calls_unload(record); call; call = call->next)
        for (const struct site *site = call->sites; site; site = site->next)
            table_set(&site_table, call->address, LOAD(site->parent->through), 0);
    lock_release(&sites_lock);
}
