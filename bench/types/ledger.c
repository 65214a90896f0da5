/* The last type freed at each address, and the counts. Nothing here calls the allocator. */
#include "observer.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_TYPES = 1 << 16, FIRST_CAPACITY = 1 << 10 };

/* A hash table whose keys are not zero. */
struct map {
    struct entry {
        uint64_t key, value;
    } *entries;
    size_t capacity, count;
};

static struct map types_by_tag, types_by_address, changes_by_pair;
static char names[MAX_TYPES][NAME_SIZE] = {"(none)"};
static type_id type_count;
static unsigned long objects, reuses, changes;

static struct entry *map_find(const struct map *map, uint64_t key)
{
    size_t index = (key * 0x9e3779b97f4a7c15U) >> 32;
    for (;; index++) {
        struct entry *entry = &map->entries[index & (map->capacity - 1)];
        if (entry->key == key || entry->key == 0)
            return entry;
    }
}

static void map_grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    map->entries = mmap(NULL, map->capacity * sizeof *map->entries, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (map->entries == MAP_FAILED)
        abort();
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *map_find(map, old.entries[i].key) = old.entries[i];
    if (old.entries)
        munmap(old.entries, old.capacity * sizeof *old.entries);
}

static uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->entries ? map_find(map, key)->value : 0;
}

static void map_set(struct map *map, uint64_t key, uint64_t value)
{
    if (map->count >= map->capacity / 2)
        map_grow(map);
    struct entry *entry = map_find(map, key);
    map->count += entry->key == 0;
    *entry = (struct entry){key, value};
}

type_id ledger_type(uintptr_t tag, bool (*describe)(uintptr_t tag, char name[NAME_SIZE]))
{
    type_id type = map_get(&types_by_tag, tag);
    if (type != NO_TYPE)
        return type;
    if (type_count + 1 == MAX_TYPES)
        abort();
    if (!describe(tag, names[type_count + 1]))
        return NO_TYPE;
    map_set(&types_by_tag, tag, ++type_count);
    return type_count;
}

void ledger_record(uintptr_t address, type_id type)
{
    type_id last = map_get(&types_by_address, address);
    objects += type != NO_TYPE;
    reuses += last != NO_TYPE;
    if (type == last)
        return;
    map_set(&types_by_address, address, type);
    if (last != NO_TYPE) {
        uint64_t pair = (uint64_t)last * MAX_TYPES + type;
        map_set(&changes_by_pair, pair, map_get(&changes_by_pair, pair) + 1);
        changes++;
    }
}

void ledger_print(void)
{
    /* Such as a shell that the program ran. */
    if (objects == 0)
        return;
    dprintf(STDERR_FILENO, "metric types %u\nmetric objects %lu\n", type_count, objects);
    dprintf(STDERR_FILENO, "metric reuses %lu\nmetric changes %lu\n", reuses, changes);
    for (size_t i = 0; i < changes_by_pair.capacity; i++) {
        struct entry pair = changes_by_pair.entries[i];
        if (pair.key)
            dprintf(STDERR_FILENO, "change %s %s %lu\n", names[pair.key / MAX_TYPES],
                    names[pair.key % MAX_TYPES], (unsigned long)pair.value);
    }
}
