#include "policy/trap/area.h"

#include "base/needs.h"
#include "os/alias.h"
#include "os/describe.h"
#include "os/options.h"
#include "pool/budget.h"
#include "space/meta.h"
#include "space/recycle.h"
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
static size_t vacancy_below; /* no stretch of vacant windows is this long */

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

struct pages area_taken(void)
{
    return (struct pages){base, LOAD(taken)};
}

struct entry *area_place(const char *address)
{
    return &leaf_at(address)->entries[index_in_leaf(address)];
}

static char *take_fresh(size_t size, size_t alignment, bool is_large)
{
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
        if (needs.collector) /* no scan would give back what was skipped */
            budget_refund(is_large, end - LOAD(taken) - size);
        STORE(taken, end);
        return start;
    }
}

/* The search goes on where the last ended, and round. */
static char *find_vacant(size_t size, size_t alignment)
{
    static size_t offset;
    size_t found = 0;
    for (size_t seen = 0; seen < LOAD(taken) + size; seen += WINDOW_SIZE) {
        if (offset >= LOAD(taken))
            offset = found = 0;
        char *window = base + offset;
        offset += WINDOW_SIZE;
        bool fits = area_entry(window).kind == ENTRY_VACANT &&
                    (found || is_aligned((uintptr_t)window, alignment));
        found = fits ? found + WINDOW_SIZE : 0;
        if (found == size)
            return base + offset - size;
    }
    vacancy_below = alignment == WINDOW_SIZE ? size : vacancy_below;
    return NULL;
}

static void unmap_vacant(char *start, size_t size)
{
    for (char *window = start; window < start + size; window += WINDOW_SIZE) {
        char *first = window;
        for (; window < start + size && area_entry(window).kind == ENTRY_VACANT &&
               area_entry(window).is_sealed;
             window += WINDOW_SIZE)
            area_place(window)->is_sealed = false;
        if (window > first)
            vm_unmap(first, (size_t)(window - first));
    }
}

static char *take_vacant(size_t size, size_t alignment, bool is_large)
{
    for (char *start; LOAD(recycling.uses_vacant) && size < vacancy_below &&
                      (start = find_vacant(size, alignment));) {
        unmap_vacant(start, size);
        enum vm_result result = vm_map_at(start, size);
        if (result == VM_REFUSED)
            break;
        area_set(start, size, (struct entry){.kind = ENTRY_NONE});
        TALLY(recycling.vacant_bytes, -size);
        if (result == VM_DONE) {
            budget_charge(is_large, size);
            return start;
        }
    }
    return NULL;
}

char *area_take(size_t size, size_t alignment, bool is_large)
{
    alignment = max_size(alignment, WINDOW_SIZE);
    char *start = take_vacant(size, alignment, is_large);
    if (!start)
        start = take_fresh(size, alignment, is_large);
    for (size_t offset = 0; start && needs.collector && offset < size; offset += WINDOW_SIZE)
        *area_place(start + offset) = (struct entry){.is_large = is_large, .continues = offset > 0};
    return start;
}

bool area_vacate(struct pages windows)
{
    /* A sealed window too may have pages that on_trap=continue has opened. */
    struct entry entry = area_entry(windows.start);
    if ((!entry.is_sealed || options.on_trap == ON_TRAP_CONTINUE) &&
        !guard_seal(windows.start, windows.size))
        return false;
    for (size_t offset = 0; offset < windows.size; offset += WINDOW_SIZE)
        *area_place(windows.start + offset) = (struct entry){ENTRY_VACANT, .is_sealed = true};
    budget_refund(entry.is_large, windows.size);
    TALLY(recycling.vacant_bytes, windows.size);
    vacancy_below = SIZE_MAX;
    return true;
}

void area_unmap_vacant(void)
{
    unmap_vacant(base, LOAD(taken));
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
    for (char *window = start; window < start + size; window += WINDOW_SIZE) {
        area_place(window)->kind = entry.kind;
        area_place(window)->is_sealed = entry.is_sealed;
        area_place(window)->value = entry.value;
    }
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
    if (is_uniform && !needs.collector) {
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
