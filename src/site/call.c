#include "site/call.h"

#include "os/module.h"
#include "site/table.h"
#include "space/meta.h"
#include "space/registry.h"

#include <string.h>

#define RULE_KNOWN ((uint64_t)1 << 63) /* in the padding of a struct rule */
#define NO_PARENT 1

struct module_calls {
    const void *map;
    struct call *calls;
    struct module_calls *next;
};

_Static_assert(sizeof(struct rule) == sizeof(uint64_t), "a rule is read and written at once");

struct lock sites_lock;

static struct table table = TABLE_EMPTY; /* to a call's number, plus one */
static struct registry calls;
static struct module_calls *modules;

static struct call *call_lookup(uintptr_t address)
{
    uint32_t value = table_lookup(table_view(&table), address, NO_PARENT);
    return value ? registry_at(&calls, value - 1, sizeof(struct call)) : NULL;
}

static struct module_calls **module_link(const void *map)
{
    struct module_calls **link = &modules;
    while (*link && (*link)->map != map)
        link = &(*link)->next;
    return link;
}

static struct call *call_add(uintptr_t address)
{
    struct module module;
    struct module_calls **link = module_link(module_find(address, &module) ? module.map : NULL);
    if (!*link) {
        if (!(*link = meta_allocate(sizeof **link)))
            return NULL;
        (*link)->map = module_find(address, &module) ? module.map : NULL;
    }
    struct call *call = registry_add(&calls, sizeof *call);
    if (!call)
        return NULL;
    call->address = address;
    call->next = (*link)->calls;
    (*link)->calls = call;
    return table_set(&table, address, NO_PARENT, LOAD(calls.count)) ? call : NULL;
}

struct call *call_at(uintptr_t address)
{
    struct call *call = call_lookup(address);
    if (call)
        return call;
    lock_acquire(&sites_lock);
    call = call_lookup(address);
    if (!call)
        call = call_add(address);
    lock_release(&sites_lock);
    return call;
}

bool call_rule(struct call *call, struct rule *rule)
{
    uint64_t packed = LOAD(call->rule);
    memcpy(rule, &packed, sizeof *rule);
    if (packed & RULE_KNOWN)
        return true;
    if (!rule_read(call->address, rule))
        return false;
    memcpy(&packed, rule, sizeof packed);
    STORE(call->rule, packed | RULE_KNOWN);
    return true;
}

struct call *calls_unload(const void *pointer)
{
    struct module_calls **link = module_link(pointer);
    struct module_calls *module = *link;
    if (!module)
        return NULL;
    struct call *first = module->calls;
    for (struct call *call = first; call; call = call->next) {
        STORE(call->unloaded, true);
        table_set(&table, call->address, NO_PARENT, 0);
    }
    *link = module->next;
    meta_free(module);
    return first;
}
