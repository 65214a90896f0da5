#include "site/table.h"

#include "os/vm.h"
#include "space/meta.h"

#define FIRST_CAPACITY 128

const struct table_entry table_no_entries[1];

static size_t capacity_of(struct table_view view)
{
    return view.mask ? view.mask / sizeof(struct table_entry) + 1 : 0;
}

/* The key's entry, else the empty one that it would take, else NULL. */
static struct table_entry *entry_for(struct table_view view, uintptr_t address, uint32_t parent)
{
    if (!view.mask)
        return NULL;
    uint64_t link;
    struct table_entry *entry = table_entry_at(view, table_home(view, address, parent));
    while (!table_entry_is(entry, address, parent, &link) && link)
        entry++;
    size_t index = (size_t)(entry - (const struct table_entry *)view.entries);
    return index + 1 < capacity_of(view) + TABLE_SPARE ? entry : NULL;
}

static void entry_fill(struct table_entry *entry, uintptr_t address, uint64_t link)
{
    STORE(entry->address, address);
    PUBLISH(entry->link, link);
}

static bool entries_copy(struct table_view to, struct table_view from)
{
    const struct table_entry *old = table_entry_at(from, 0);
    for (size_t i = 0; from.mask && i < capacity_of(from) + TABLE_SPARE; i++, old++) {
        uint64_t link = LOAD(old->link);
        if ((uint32_t)link == 0)
            continue;
        struct table_entry *entry = entry_for(to, LOAD(old->address), (uint32_t)(link >> 32));
        if (!entry)
            return false;
        entry_fill(entry, LOAD(old->address), link);
    }
    return true;
}

static bool table_grow(struct table *table)
{
    struct table_view old = table_view(table);
    size_t capacity = max_size(capacity_of(old) * 2, FIRST_CAPACITY);
    char *entries = meta_allocate((capacity + TABLE_SPARE) * sizeof(struct table_entry));
    struct table_view grown = {(capacity - 1) * sizeof(struct table_entry), entries};
    if (!entries || !entries_copy(grown, old)) {
        meta_free(entries);
        return false;
    }
    PUBLISH(table->newest_mask, grown.mask);
    PUBLISH(table->entries, grown.entries);
    PUBLISH(table->mask, grown.mask);
    vm_purge((char *)old.entries, old.mask);
    return true;
}

bool table_set(struct table *table, uintptr_t address, uint32_t parent, uint32_t value)
{
    struct table_entry *entry = entry_for(table_view(table), address, parent);
    uint64_t link = (uint64_t)parent << 32 | value;
    if (entry && LOAD(entry->link)) {
        PUBLISH(entry->link, link);
        return true;
    }
    if (value == 0)
        return true;
    /* A sparse table keeps nearly every lookup to its first entry. */
    if (!entry || table->count >= capacity_of(table_view(table)) / 3) {
        if (!table_grow(table) || !(entry = entry_for(table_view(table), address, parent)))
            return false;
    }
    entry_fill(entry, address, link);
    table->count++;
    return true;
}
