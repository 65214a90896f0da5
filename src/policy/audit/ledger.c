#include "policy/audit/ledger.h"

#include "os/vm.h"

#define CAPACITY_MIN 1024

static size_t home_of(const struct ledger *ledger, const void *object)
{
    return hash_word((uintptr_t)object) & (ledger->capacity - 1);
}

/* The object's entry, or the empty one where it belongs. */
static struct ledger_entry *place_of(const struct ledger *ledger, const void *object)
{
    size_t at = home_of(ledger, object);
    while (ledger->entries[at].object && ledger->entries[at].object != object)
        at = (at + 1) & (ledger->capacity - 1);
    return &ledger->entries[at];
}

static bool grow(struct ledger *ledger)
{
    struct ledger old = *ledger;
    size_t capacity = max_size(2 * old.capacity, CAPACITY_MIN);
    struct ledger_entry *entries = vm_map_uninherited(capacity * sizeof *entries);
    entries = entries ? entries : vm_map(capacity * sizeof *entries);
    if (!entries)
        return false;
    *ledger = (struct ledger){entries, capacity, old.count};
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].object)
            *place_of(ledger, old.entries[i].object) = old.entries[i];
    if (old.entries)
        vm_unmap(old.entries, old.capacity * sizeof *entries);
    return true;
}

struct ledger_entry *ledger_find(const struct ledger *ledger, const void *object)
{
    struct ledger_entry *entry = ledger->count ? place_of(ledger, object) : NULL;
    return entry && entry->object ? entry : NULL;
}

struct ledger_entry *ledger_add(struct ledger *ledger, const void *object, struct audit_site *site)
{
    if (2 * ledger->count >= ledger->capacity && !grow(ledger))
        return NULL;
    struct ledger_entry *entry = place_of(ledger, object);
    ledger->count += !entry->object;
    *entry = (struct ledger_entry){.object = object, .site = site};
    return entry;
}

/* Later entries move up into the gap, unless that would put them before their home. */
void ledger_remove(struct ledger *ledger, struct ledger_entry *entry)
{
    size_t mask = ledger->capacity - 1;
    size_t gap = (size_t)(entry - ledger->entries);
    for (size_t at = (gap + 1) & mask; ledger->entries[at].object; at = (at + 1) & mask) {
        size_t home = home_of(ledger, ledger->entries[at].object);
        if (((at - home) & mask) >= ((at - gap) & mask)) {
            ledger->entries[gap] = ledger->entries[at];
            gap = at;
        }
    }
    ledger->entries[gap].object = NULL;
    ledger->count--;
}

void ledger_clear(struct ledger *ledger)
{
    if (ledger->entries)
        vm_unmap(ledger->entries, ledger->capacity * sizeof *ledger->entries);
    *ledger = (struct ledger){0};
}
