#include "policy/trap/area.h"

#include "os/alias.h"
#include "os/describe.h"
#include "pool/budget.h"
#include "space/meta.h"
#include "space/space.h"

#include <string.h>

#define LEAF_WINDOWS (DIRECTORY_SPAN / WINDOW_SIZE)

/* The entries of one gibibyte. */
struct leaf {
    struct entry *entries; /* NULL if they are all `common` */
    struct entry common;
};

static char *base;
static size_t capacity;
static _Atomic size_t taken;
static struct leaf *leaves;

DESCRIBE(VARIABLE("area_taken", taken); VARIABLE("leaves", leaves); STRUCT(leaf);
         MEMBER(leaf, entries))

bool area_start(void)
{
    /* This holds the largest address budgets. A heap that grows as far as this steps over it. */
    base = (char *)align_up((uintptr_t)space.base + space.capacity / 8, DIRECTORY_SPAN);
    capacity = space.capacity / 8 * 7 - DIRECTORY_SPAN;
    leaves = vm_map(align_up(capacity / DIRECTORY_SPAN * sizeof *leaves + 1, vm_page_size));
    return leaves;
}

bool area_contains(const void *address)
{
    return (uintptr_t)address - (uintptr_t)base < LOAD(taken);
}

static struct leaf *leaf_at(const char *address)
{
    return &leaves[(size_t)(address - base) / DIRECTORY_SPAN];
}

static size_t index_in_leaf(const char *address)
{
    return (uintptr_t)address / WINDOW_SIZE % LEAF_WINDOWS;
}

static bool leaves_make(char *start, size_t size)
{
    for (struct leaf *leaf = leaf_at(start); leaf <= leaf_at(start + size - 1); leaf++)
        if (!leaf->entries && !(leaf->entries = meta_allocate(LEAF_WINDOWS * sizeof(struct entry))))
            return false;
    return true;
}

char *area_take(size_t size, size_t alignment, bool is_large)
{
    alignment = max_size(alignment, WINDOW_SIZE);
    for (size_t skip = 0;; skip = max_size(2 * skip, WINDOW_SIZE)) {
        char *start = (char *)align_up((uintptr_t)base + LOAD(taken) + skip, alignment);
        size_t end = (size_t)(start - base) + size;
        enum vm_result result = end <= capacity ? vm_map_at(start, size) : VM_REFUSED;
        if (result == VM_OCCUPIED)
            continue;
        if (result == VM_REFUSED)
            return NULL;
        if (!leaves_make(start, size)) {
            vm_unmap(start, size);
            return NULL;
        }
        budget_charge_outside(is_large, end - LOAD(taken));
        STORE(taken, end);
        return start;
    }
}

struct entry area_entry(const char *address)
{
    if (!area_contains(address))
        return (struct entry){0};
    const struct leaf *leaf = leaf_at(address);
    return leaf->entries ? leaf->entries[index_in_leaf(address)] : leaf->common;
}

void area_set(char *start, size_t size, struct entry entry)
{
    for (char *window = start; window < start + size; window += WINDOW_SIZE)
        leaf_at(window)->entries[index_in_leaf(window)] = entry;
}

/* The table above the page tables goes only with a call that covers all of it. */
static void leaf_tidy(char *start)
{
    struct leaf *leaf = leaf_at(start);
    bool is_uniform = true;
    for (size_t i = LEAF_WINDOWS; i-- > 0;) {
        if (!leaf->entries[i].is_sealed)
            return;
        is_uniform &= memcmp(&leaf->entries[i], &leaf->entries[0], sizeof(struct entry)) == 0;
    }
    guard_seal(start, DIRECTORY_SPAN);
    if (is_uniform) {
        leaf->common = leaf->entries[0];
        meta_free(leaf->entries);
        leaf->entries = NULL;
    }
}

bool area_seal(char *start, size_t size, struct entry entry)
{
    if (!guard_seal(start, size))
        return false;
    entry.is_sealed = true;
    area_set(start, size, entry);
    char *first = (char *)align_down((uintptr_t)start, DIRECTORY_SPAN);
    for (char *next = first; next < start + size; next += DIRECTORY_SPAN)
        leaf_tidy(next);
    return true;
}

bool area_borders_sealed(const char *start, size_t size)
{
    return area_entry(start - 1).is_sealed || area_entry(start + size).is_sealed;
}
