#include "site/site.h"

#include "os/describe.h"
#include "os/module.h"
#include "site/ruling.h"
#include "site/trial.h"

#include <cling_compiler.h>

/* Every caller of a function that sizes buffers sees many sizes too, right up to main. So only
 * this many levels of one path are taken for wrappers on that ground. */
#define GUESSES_MAX 2

/* The nodes that one call may have on paths that have come back to a function. */
#define RECURSIONS_MAX 100

struct table site_table = TABLE_EMPTY;
struct registry site_registry;

static _Atomic size_t overflows;

DESCRIBE(VARIABLE("overflows", overflows))

uint32_t sites_count(void)
{
    return ACQUIRE(site_registry.count);
}

size_t sites_overflows(void)
{
    return LOAD(overflows);
}

bool sites_start(void)
{
    while (LOAD(site_registry.count) < SITES_BUILT_IN) {
        uint32_t number = LOAD(site_registry.count);
        struct site *site = registry_add(&site_registry, sizeof *site);
        if (!site)
            return false;
        site->number = number;
        STORE(site->role, number == SITE_OVERFLOW ? ROLE_OPEN
                          : number == SITE_SINGLE ? ROLE_PLAIN
                                                  : ROLE_ROOT);
    }
    return true;
}

void sites_set_default_policy(enum policy policy)
{
    for (uint32_t number = 0; number < SITES_BUILT_IN; number++)
        site_numbered(number)->policy = (uint8_t)policy;
    if (policy == POLICY_CONTEXT)
        site_numbered(SITE_SINGLE)->policy = POLICY_SITE;
}

enum policy sites_default_policy(void)
{
    return (enum policy)site_numbered(SITE_STACK)->policy;
}

static bool wants_caller(const struct site *site)
{
    return site->policy == POLICY_CONTEXT &&
           site->callers < options.context_depth + site->libc_callers && !site->is_exact;
}

bool site_is_in_libc(const struct site *node)
{
    return node->call && module_is_libc(node->call->address);
}

/* Sets what a node has from its path. */
static void site_inherit(struct site *site, struct site *parent)
{
    bool is_caller = LOAD(parent->role) == ROLE_CALLER;
    site->parent = parent;
    site->sibling = parent->first_child;
    parent->first_child = site->number;
    site->policy = site->ruling
                       ? (uint8_t)rule_set_policy(site_rules(site), (enum policy)parent->policy)
                       : parent->policy;
    site->is_exact = parent->is_exact;
    site->in_loader = parent->in_loader || (site->call && parent->callers == 0 && !is_caller &&
                                            module_is_loader(site->call->address));
    if (LOAD(parent->role) == ROLE_ROOT)
        return;
    site->wrappers = parent->wrappers + !is_caller;
    site->callers = parent->callers + is_caller;
    /* How deep in libc an allocation lies depends on its version, and says nothing of the program.
     * The bound is for libc's recursive functions. */
    site->libc_callers =
        parent->libc_callers + (is_caller && parent->libc_callers == parent->callers &&
                                parent->callers < options.unwind_depth && site_is_in_libc(parent) &&
                                site_is_in_libc(site));
}

static struct site *site_link(struct site *site, uintptr_t address)
{
    return table_set(&site_table, address, site->parent->number, site->number) ? site : NULL;
}

/* Adds a node, with the lock held. One without a call is a root. */
static struct site *site_add(struct site *parent, uintptr_t address, struct call *call)
{
    uint32_t number = LOAD(site_registry.count);
    uint32_t ruling = ruling_add(number, parent, call);
    struct site *site = ruling != RULING_FAILED ? registry_add(&site_registry, sizeof *site) : NULL;
    if (!site)
        return NULL;
    site->number = number;
    site->ruling = ruling;
    site->call = call;
    site_inherit(site, parent);
    if (parent->number == SITE_CONTEXT)
        site->is_exact = address & CLING_CONTEXT_DIRECT;
    if (call) {
        site->next = call->newest_site;
        call->newest_site = number;
        if (parent->is_recursive && LOAD(call->recursions) < RECURSIONS_MAX)
            STORE(call->recursions, LOAD(call->recursions) + 1);
    }
    if (!call || parent->number == SITE_NAMED)
        STORE(site->role, call && !wants_caller(site) ? ROLE_PLAIN : ROLE_ROOT);
    return site_link(site, address);
}

/* The node that a call had before its module was unloaded, or NULL. The lock is held. */
static struct site *site_restore(const struct site *parent, const struct call *call)
{
    for (uint32_t number = call->newest_site; call->was_unloaded && number;) {
        struct site *site = site_numbered(number);
        if (site->parent == parent)
            return site_link(site, call->address);
        number = site->next;
    }
    return NULL;
}

static bool may_add(void)
{
    return LOAD(site_registry.count) - SITES_BUILT_IN < options.site_limit;
}

static NOINLINE struct site *site_find_or_add(struct site *parent, uintptr_t address)
{
    bool is_address = parent->number != SITE_TOKEN && parent->number != SITE_CONTEXT;
    struct call *call = is_address && may_add() ? call_at(address) : NULL;
    lock_acquire(&sites_lock);
    struct site *site = site_find(parent, address);
    if (!site && call)
        site = site_restore(parent, call);
    if (!site && may_add() && (call || !is_address))
        site = site_add(parent, address, call);
    lock_release(&sites_lock);
    if (site)
        return site;
    TALLY(overflows, 1);
    return site_numbered(SITE_OVERFLOW);
}

ALWAYS_INLINE struct site *site_child(struct site *parent, uintptr_t address)
{
    struct site *site = site_find(parent, address);
    return LIKELY(site) ? site : site_find_or_add(parent, address);
}

struct site *site_for_value(uint32_t parent, uintptr_t value)
{
    if (!options.pools)
        return site_numbered(parent == SITE_NAMED ? SITE_SINGLE : SITE_STACK);
    return site_child(site_numbered(parent), value);
}

/* Whether the function of a call, whose frame rule is known, is on the path up to `site`. */
static bool path_has_function(const struct site *site, const struct call *call)
{
    for (; LOAD(site->role) != ROLE_ROOT; site = site->parent)
        if (call_function(site->call) == call_function(call))
            return true;
    return false;
}

/* Every mix of the calls through which a recursive function hands an object up would be a site. So
 * a call that has ended many such mixes is left out of them from then on. */
static bool call_is_left_out(const struct site *parent, struct call *call, struct frame_rule *rule)
{
    return ACQUIRE(parent->role) == ROLE_WRAPPER && parent->is_recursive &&
           LOAD(call->recursions) == RECURSIONS_MAX && ACQUIRE(call->verdict) == VERDICT_WRAPPER &&
           call_frame_rule(call, rule) && path_has_function(parent, call);
}

unsigned site_guesses(const struct site *site)
{
    unsigned count = 0;
    while ((site = site->parent) && LOAD(site->role) != ROLE_ROOT)
        count += LOAD(site->role) == ROLE_WRAPPER && LOAD(site->call->verdict) == VERDICT_PLAIN;
    return count;
}

/* The role that a node should have now, if it has a frame rule. */
static enum role role_wanted(struct site *site)
{
    enum role end = ROLE_PLAIN;
    if (!options.pools)
        return end;
    if (site->callers == 0 && options.unwind_depth > 0) {
        enum verdict verdict = trial_verdict(site->call);
        if (verdict == VERDICT_OPEN)
            return ROLE_OPEN;
        bool guessed = LOAD(site->has_many_sizes) && site_guesses(site) < GUESSES_MAX;
        if (verdict == VERDICT_WRAPPER || guessed) {
            if (site->wrappers < options.unwind_depth &&
                !call_is_left_out(site->parent, site->call, &(struct frame_rule){0}))
                return ROLE_WRAPPER;
            end = ROLE_AT_BOUND;
        }
    }
    return wants_caller(site) ? ROLE_CALLER : end;
}

static bool role_goes_on(enum role role)
{
    return role == ROLE_WRAPPER || role == ROLE_CALLER;
}

/* Brings a node's role up to date. A path only ever gets longer. */
static NOINLINE void site_classify(struct site *site)
{
    enum role role = role_wanted(site);
    struct frame_rule rule = {0};
    if (role == ROLE_OPEN || (role_goes_on(role) && !call_frame_rule(site->call, &rule)))
        return;
    if (role_goes_on(role) && rule.kind == FRAME_NONE)
        role = ROLE_NO_FRAME_RULE;

    lock_acquire(&sites_lock);
    if (role > LOAD(site->role) && !role_goes_on(LOAD(site->role))) {
        site->frame_rule = rule;
        site->is_recursive = role == ROLE_WRAPPER && path_has_function(site->parent, site->call);
        PUBLISH(site->role, role);
        if (role_goes_on(role))
            paths_revoke(site);
    }
    lock_release(&sites_lock);
}

/* A caller that cannot be reached counts as one at address zero, which has no frame rule. */
ALWAYS_INLINE void step_to_caller(struct cursor *cursor, struct frame_rule rule)
{
    if (UNLIKELY(!cursor_step(cursor, rule))) {
        cursor->address = 0;
        cursor->is_doubtful = true;
    } else if (UNLIKELY(cursor->address != frame_return_address(&cursor->at)) &&
               !cursor->is_doubtful) {
        probe_pass(&cursor->at);
    }
}

static NOINLINE void skip_recursion(const struct site *site, struct cursor *cursor)
{
    struct call *call;
    struct frame_rule rule;
    for (size_t left = options.unwind_depth;
         left > 0 && (call = call_at(cursor->address)) && call_is_left_out(site, call, &rule);
         left--) {
        step_to_caller(cursor, rule);
        cursor->has_skipped = true;
    }
}

/* Follows a path from a node for as long as the roles say. */
static struct site *site_follow(struct site *site, struct cursor *cursor)
{
    for (;;) {
        if (UNLIKELY(ACQUIRE(site->role) == ROLE_OPEN) && site->call)
            site_classify(site);
        if (!role_goes_on(ACQUIRE(site->role)))
            return site;
        step_to_caller(cursor, site->frame_rule);
        if (UNLIKELY(site->is_recursive))
            skip_recursion(site, cursor);
        site = site_child(site, cursor->address);
    }
}

struct site *site_first(struct site *root, uintptr_t return_address)
{
    return LOAD(root->role) == ROLE_ROOT ? site_child(root, return_address) : root;
}

struct site *site_resolve(struct site *root, struct cursor *cursor)
{
    return site_follow(site_first(root, cursor->address), cursor);
}

struct site *site_look_ahead(struct site *site, struct cursor cursor)
{
    struct frame_rule rule;
    while (site->call && !site_is_complete(site) && site->wrappers < options.unwind_depth &&
           call_frame_rule(site->call, &rule) && rule.kind != FRAME_NONE) {
        step_to_caller(&cursor, rule);
        site = site_follow(site_child(site, cursor.address), &cursor);
    }
    return site;
}

struct site *site_resolve_fully(struct site *site, struct cursor cursor)
{
    site = site_look_ahead(site, cursor);
    struct frame_rule rule;
    if (!site->call || site_is_complete(site) || !call_frame_rule(site->call, &rule))
        return site;
    /* No verdict could make such a path longer, but for its context. */
    uint8_t open = ROLE_OPEN;
    if (rule.kind == FRAME_NONE)
        atomic_compare_exchange_strong(&site->role, &open, ROLE_NO_FRAME_RULE);
    else if (site->wrappers >= options.unwind_depth && !wants_caller(site))
        atomic_compare_exchange_strong(&site->role, &open, ROLE_AT_BOUND);
    return site;
}

/* Returns whether this is the class that gives the site many sizes. */
static bool site_add_class(struct site *site, unsigned size_class)
{
    if (LOAD(site->has_many_sizes))
        return false;
    for (size_t i = 0; i < COUNT_OF(site->classes); i++) {
        uint8_t seen = LOAD(site->classes[i]);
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
    lock_acquire(&sites_lock);
    struct site *wrapper = may_add() && site_find(site->parent, site->call->address) == site
                               ? site_add(site->parent, site->call->address, site->call)
                               : NULL;
    if (wrapper) {
        STORE(wrapper->has_many_sizes, true);
        paths_revoke(site);
    }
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
        return LOAD(site->role) == ROLE_CALLER && role_wanted(site) == ROLE_WRAPPER &&
               site_replace_by_wrapper(site);
    }
    if (!is_new || !site->call || site->parent->number == SITE_NAMED)
        return false;
    site_classify(site);
    return role_goes_on(ACQUIRE(site->role));
}

void sites_forget_module(const void *record)
{
    lock_acquire(&sites_lock);
    for (const struct call *call = calls_unload(record); call; call = call->next) {
        for (uint32_t number = call->newest_site; number; number = site_numbered(number)->next) {
            table_set(&site_table, call->address, site_numbered(number)->parent->number, 0);
            paths_revoke(site_numbered(number));
        }
    }
    lock_release(&sites_lock);
}
