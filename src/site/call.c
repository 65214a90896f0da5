#include "site/call.h"

#include "os/module.h"
#include "pool/object.h"
#include "site/table.h"
#include "space/registry.h"

#include <string.h>

#define RULE_KNOWN ((uint64_t)1 << 63) /* in the padding of a struct frame_rule */

/* The table leads from a return address to its call, and from a module's record to its newest. */
enum { BY_ADDRESS = 1, BY_MODULE };

_Static_assert(sizeof(struct frame_rule) == sizeof(uint64_t), "a rule is read and written at once");

struct lock sites_lock;

static struct table table = TABLE_EMPTY; /* to a call's number, plus one */
static struct registry calls;

static struct call *call_lookup(uintptr_t key, uint32_t kind)
{
    size_t value = table_lookup(table_view(&table), key, kind);
    return value ? registry_at(&calls, (uint32_t)value - 1, sizeof(struct call)) : NULL;
}

/* The object that holds the record of the module at `address`, or zero if there is no module. A
 * malloc in front of ours may have put a header before the record. */
static uintptr_t module_record_at(uintptr_t address)
{
    struct module module;
    if (!module_find(address, &module))
        return 0;
    struct object object;
    bool is_ours = object_find(module.map, &object) == OBJECT_LIVE ||
                   object_find_custom(module.map, &object) == OBJECT_LIVE;
    return is_ours ? (uintptr_t)object.start : (uintptr_t)module.map;
}

static struct call *call_add(uintptr_t address, uintptr_t record)
{
    struct call *call = registry_add(&calls, sizeof *call);
    if (!call)
        return NULL;
    call->address = address;
    if (record) {
        call->next = call_lookup(record, BY_MODULE);
        if (!table_set(&table, record, BY_MODULE, LOAD(calls.count)))
            return NULL;
    }
    return table_set(&table, address, BY_ADDRESS, LOAD(calls.count)) ? call : NULL;
}

struct call *call_at(uintptr_t address)
{
    struct call *call = call_lookup(address, BY_ADDRESS);
    if (call)
        return call;
    uintptr_t record = module_record_at(address);
    lock_acquire(&sites_lock);
    call = call_lookup(address, BY_ADDRESS);
    if (!call)
        call = call_add(address, record);
    lock_release(&sites_lock);
    return call;
}

bool call_frame_rule(struct call *call, struct frame_rule *rule)
{
    uint64_t packed = LOAD(call->rule);
    memcpy(rule, &packed, sizeof *rule);
    if (packed & RULE_KNOWN)
        return true;
    uintptr_t function;
    if (!frame_rule_read(call->address, rule, &function))
        return false;
    memcpy(&packed, rule, sizeof packed);
    STORE(call->rule, packed | RULE_KNOWN);
    return true;
}

bool calls_know_module(const void *pointer)
{
    struct table_view view = table_view(&table);
    bool found = table_lookup(view, (uintptr_t)pointer, BY_MODULE);
    if (found || table_view_is_current(&table, view))
        return found;
    lock_acquire(&sites_lock); /* the table grew meanwhile, so the miss proves nothing */
    found = call_lookup((uintptr_t)pointer, BY_MODULE);
    lock_release(&sites_lock);
    return found;
}

struct call *calls_unload(const void *record)
{
    struct call *first = call_lookup((uintptr_t)record, BY_MODULE);
    for (struct call *call = first; call; call = call->next) {
        STORE(call->unloaded, true);
        table_set(&table, call->address, BY_ADDRESS, 0);
    }
    table_set(&table, (uintptr_t)record, BY_MODULE, 0);
    return first;
}
