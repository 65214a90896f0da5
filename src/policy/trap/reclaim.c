#include "policy/trap/reclaim.h"

#include "policy/trap/area.h"
#include "policy/trap/recovery.h"
#include "policy/trap/window.h"
#include "space/meta.h"

#include <string.h>

/* The pages of the dangling objects that this scan has counted. One that is pushed out by another
 * may count twice. */
#define COUNTED_PAGES 8192
SPARSE static uint32_t counted[COUNTED_PAGES];

static size_t begin(uintptr_t *start)
{
    memset(counted, 0, sizeof counted);
    struct pages area = area_taken();
    for (char *window = area.start; window < area.start + area.size; window += WINDOW_SIZE)
        if (area_entry(window).is_reached)
            area_place(window)->is_reached = false;
    *start = (uintptr_t)area.start;
    return area.size + 1;
}

static bool owns_mapping(const char *start)
{
    struct entry entry = area_entry(start);
    for (const struct sheet *sheet = sheets;
         sheet && entry.kind == ENTRY_NONE && area_contains(start); sheet = sheet->next)
        if (sheet->pages == start)
            return true;
    return entry.kind == ENTRY_VACANT ? entry.is_sealed : entry.kind != ENTRY_NONE;
}

static bool walk_window(struct window *window, bool (*visit)(const char *, size_t, bool))
{
    size_t pages = window->is_solitary ? 1 : window->next_page;
    struct placement object;
    for (size_t page = 0; page < pages; page++) {
        enum record_state state = window->records[page].state;
        /* A stranded object is freed, but can still be read. */
        if ((state == RECORD_LIVE || state == RECORD_STRANDED) &&
            window_find(window, window->start + page * SMALL_PAGE, &object) &&
            !visit(object.start, usable_size_for(object.size), state == RECORD_LIVE))
            return false;
    }
    return true;
}

static bool walk(bool (*visit)(const char *start, size_t size, bool is_live))
{
    struct pages area = area_taken();
    for (char *window = area.start; window < area.start + area.size; window += WINDOW_SIZE) {
        struct entry entry = area_entry(window);
        if (entry.kind == ENTRY_LIVE && !entry.continues &&
            !walk_window(entry_window(entry), visit))
            return false;
    }
    return recovery_walk(visit);
}

static bool is_dead(struct entry entry)
{
    return entry.kind == ENTRY_DEAD || entry.kind == ENTRY_DEAD_MIXED;
}

/* The windows that were taken together with the one at an address. */
static struct pages windows_around(const char *address)
{
    struct pages windows = pages_rounded((struct pages){(char *)address, 1}, WINDOW_SIZE);
    for (; area_entry(windows.start).continues; windows.size += WINDOW_SIZE)
        windows.start -= WINDOW_SIZE;
    while (area_entry(windows.start + windows.size).continues)
        windows.size += WINDOW_SIZE;
    return windows;
}

static bool is_counted_first(const char *object)
{
    size_t page = (uintptr_t)object / SMALL_PAGE;
    uint32_t *place = &counted[(page + page / COUNTED_PAGES) % COUNTED_PAGES];
    bool is_first = *place != (uint32_t)page + 1;
    *place = (uint32_t)page + 1;
    return is_first;
}

/* A dead window knows only the sites of its objects, so each counts as its page or its windows. */
static bool reach(const char *address, bool is_live, struct object *freed)
{
    struct entry entry = area_entry(address);
    struct placement object;
    if (is_dead(entry)) {
        area_place(address)->is_reached = true;
        if (!is_live)
            return false;
        struct pages pages =
            entry.is_large ? windows_around(address) : (struct pages){(char *)address, SMALL_PAGE};
        *freed = (struct object){
            .start = pages.start, pages.size, .custom_site = entry_dead_site(entry, address)};
    } else if (is_live && entry.kind == ENTRY_LIVE &&
               window_find(entry_window(entry), address, &object) &&
               object.record->state != RECORD_LIVE) {
        *freed = (struct object){
            .start = object.start, usable_size_for(object.size), .custom_site = object.site};
    } else {
        return false;
    }
    return is_counted_first(freed->start);
}

static bool any_is_reached(struct pages windows)
{
    for (char *window = windows.start; window < windows.start + windows.size; window += WINDOW_SIZE)
        if (area_entry(window).is_reached)
            return true;
    return false;
}

static size_t sweep(bool unmaps)
{
    size_t reclaimed = 0;
    struct pages area = area_taken();
    struct pages windows;
    for (char *next = area.start; next < area.start + area.size; next += windows.size) {
        windows = windows_around(next);
        struct entry entry = area_entry(next);
        if (!is_dead(entry) || any_is_reached(windows))
            continue;
        if (!area_vacate(windows))
            continue;
        recovery_forget(windows);
        trap.mappings -= entry.is_sealed ? 0 : WINDOW_MAPPINGS;
        if (entry.kind == ENTRY_DEAD_MIXED)
            meta_free((void *)(uintptr_t)entry.value);
        reclaimed += windows.size;
    }
    if (unmaps)
        area_unmap_vacant();
    return reclaimed;
}

const struct outside_objects trapping_objects = {
    trap_lock, trap_unlock, begin, owns_mapping, walk, reach, sweep,
};
