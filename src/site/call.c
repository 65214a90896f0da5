#include "site/call.h"

#include "os/identity.h"
#include "pool/object.h"
#include "rule/match.h"
#include "site/table.h"
#include "space/meta.h"
#include "space/registry.h"

#include <string.h>

#define RULE_KNOWN ((uint64_t)1 << 63) /* in the padding of a struct frame_rule */

/* The table leads from a return address to its call, from the loader's record of a module to the
 * plugin, and from a hash of an identity to the plugin that was last unloaded with it. */
enum { BY_ADDRESS = 1, BY_RECORD, BY_IDENTITY };

/* A module that can be unloaded. */
struct plugin {
    struct call *calls;
    uintptr_t base;
    struct bytes identity; /* a copy; see module_identity */
    uintptr_t hash;        /* see plugin_hash */
    uint32_t next_unloaded;
};

struct lock sites_lock;

static struct table table = TABLE_EMPTY; /* to a record's number, plus one */
static struct registry calls, plugins;

static uint32_t look_up(uintptr_t key, uint32_t kind)
{
    return table_lookup(table_view(&table), key, kind);
}

static struct call *call_lookup(uintptr_t address)
{
    uint32_t value = look_up(address, BY_ADDRESS);
    return value ? registry_at(&calls, value - 1, sizeof(struct call)) : NULL;
}

static struct plugin *plugin_named(uint32_t value)
{
    return value ? registry_at(&plugins, value - 1, sizeof(struct plugin)) : NULL;
}

static uintptr_t hash_bytes(uintptr_t hash, const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash + bytes[i]) * GOLDEN_RATIO;
    return hash;
}

/* Identities are compared whole, so a collision costs only a plugin's old sites. Rules can tell two
 * copies of a module apart by name. */
static uintptr_t plugin_hash(const struct module *module, struct bytes identity)
{
    const char *name = rules_count() ? module->map->l_name : "";
    return hash_bytes(hash_bytes(identity.size, identity.start, identity.size),
                      (const unsigned char *)name, strlen(name));
}

/* The object that holds the loader's record of a module, or zero if that is not ours to see freed.
 * A malloc in front of ours may have put a header before the record. */
static uintptr_t module_record(const struct module *module)
{
    struct object object;
    bool is_ours = object_find(module->map, &object) == OBJECT_LIVE ||
                   object_find_custom(module->map, &object) == OBJECT_LIVE;
    return is_ours ? (uintptr_t)object.start : 0;
}

/* The value of the unloaded plugin with this identity, which stops counting as that; or zero. */
static uint32_t plugin_take_unloaded(struct bytes identity, uintptr_t hash)
{
    uint32_t value = look_up(hash, BY_IDENTITY);
    const struct plugin *plugin = plugin_named(value);
    if (!plugin || plugin->identity.size != identity.size ||
        memcmp(plugin->identity.start, identity.start, identity.size) != 0)
        return 0;
    table_set(&table, hash, BY_IDENTITY, plugin->next_unloaded);
    return value;
}

static uint32_t plugin_add(struct bytes identity)
{
    struct plugin *plugin = registry_add(&plugins, sizeof *plugin);
    void *copy = plugin && identity.size ? meta_allocate(identity.size) : NULL;
    if (copy)
        plugin->identity =
            (struct bytes){memcpy(copy, identity.start, identity.size), identity.size};
    return plugin ? LOAD(plugins.count) : 0;
}

/* Finds, restores or adds the plugin of a loaded module; NULL if there is no memory. */
static struct plugin *plugin_of(const struct module *module, uintptr_t record)
{
    uint32_t value = look_up(record, BY_RECORD);
    if (value)
        return plugin_named(value);
    struct bytes identity = module_identity(module);
    uintptr_t hash = plugin_hash(module, identity);
    if (!(value = plugin_take_unloaded(identity, hash)) && !(value = plugin_add(identity)))
        return NULL;
    if (!table_set(&table, record, BY_RECORD, value))
        return NULL;
    struct plugin *plugin = plugin_named(value);
    for (struct call *call = plugin->calls; call; call = call->next) {
        STORE(call->address, LOAD(call->address) - plugin->base + module->map->l_addr);
        STORE(call->unloaded, false);
        table_set(&table, LOAD(call->address), BY_ADDRESS, call->number + 1);
    }
    plugin->base = module->map->l_addr;
    plugin->hash = hash;
    return plugin;
}

static struct call *call_add(uintptr_t address, struct plugin *plugin,
                             const struct rule_set *rules_met)
{
    struct rule_set *copy = rules_met ? meta_allocate(sizeof *copy) : NULL;
    struct call *call = copy || !rules_met ? registry_add(&calls, sizeof *call) : NULL;
    if (!call)
        return NULL;
    call->rules = copy ? memcpy(copy, rules_met, sizeof *copy) : NULL;
    call->number = LOAD(calls.count) - 1;
    STORE(call->address, address);
    if (plugin) {
        call->next = plugin->calls;
        plugin->calls = call;
    }
    return table_set(&table, address, BY_ADDRESS, call->number + 1) ? call : NULL;
}

static NOINLINE struct call *call_find_or_add(uintptr_t address)
{
    struct module module;
    uintptr_t record = module_find(address, &module) ? module_record(&module) : 0;
    struct rule_set rules_met = {0};
    bool has_rules = rules_count() && rules_match(address, &rules_met);
    lock_acquire(&sites_lock);
    struct plugin *plugin = record ? plugin_of(&module, record) : NULL;
    struct call *call = call_lookup(address);
    if (!call && (plugin || !record))
        call = call_add(address, plugin, has_rules ? &rules_met : NULL);
    lock_release(&sites_lock);
    return call;
}

struct call *call_at(uintptr_t address)
{
    struct call *call = call_lookup(address);
    return LIKELY(call) ? call : call_find_or_add(address);
}

bool call_frame_rule(struct call *call, struct frame_rule *rule)
{
    uint64_t packed = ACQUIRE(call->frame_rule);
    memcpy(rule, &packed, sizeof *rule);
    if (LIKELY(packed & RULE_KNOWN))
        return true;
    uintptr_t function;
    if (!frame_rule_read(LOAD(call->address), rule, &function))
        return false;
    memcpy(&packed, rule, sizeof packed);
    STORE(call->function_offset, function ? (uint32_t)(LOAD(call->address) - function) : 0);
    PUBLISH(call->frame_rule, packed | RULE_KNOWN);
    return true;
}

bool calls_know_module(const void *pointer)
{
    if (LOAD(plugins.count) == 0)
        return false;
    struct table_view view = table_view(&table);
    bool found = table_lookup(view, (uintptr_t)pointer, BY_RECORD);
    if (found || table_view_is_current(&table, view))
        return found;
    lock_acquire(&sites_lock); /* the table grew meanwhile, so the miss proves nothing */
    found = look_up((uintptr_t)pointer, BY_RECORD);
    lock_release(&sites_lock);
    return found;
}

struct call *calls_unload(const void *record)
{
    uint32_t value = look_up((uintptr_t)record, BY_RECORD);
    struct plugin *plugin = plugin_named(value);
    if (!plugin)
        return NULL;
    for (struct call *call = plugin->calls; call; call = call->next) {
        STORE(call->unloaded, true);
        call->was_unloaded = true;
        table_set(&table, LOAD(call->address), BY_ADDRESS, 0);
    }
    table_set(&table, (uintptr_t)record, BY_RECORD, 0);
    if (plugin->identity.size) {
        plugin->next_unloaded = look_up(plugin->hash, BY_IDENTITY);
        table_set(&table, plugin->hash, BY_IDENTITY, value);
    }
    return plugin->calls;
}
