#include "policy/trap/window.h"

#include "os/alias.h"
#include "policy/trap/area.h"
#include "space/meta.h"

/* One call for several pages is cheaper than a fault for each. Private ones cost memory. */
#define POPULATE_PAGES 128
#define POPULATE_PRIVATE_PAGES 8

static struct list windows_with_views;

static bool page_is_in(const uint64_t *bitmap, size_t page)
{
    return page < WINDOW_PAGES && (bitmap[page / WORD_BITS] & bitmap_mask(page));
}

static char *page_start(const struct window *window, size_t page)
{
    return window->start + page * SMALL_PAGE;
}

static void charge(struct window *window, int mappings)
{
    window->mappings += (uint32_t)mappings;
    trap.mappings += (size_t)mappings;
}

static struct window *window_create(uint32_t site, size_t records, size_t size, size_t alignment)
{
    struct window *window = meta_allocate(sizeof *window);
    if (!window)
        return NULL;
    window->records = meta_allocate(records * sizeof(struct record));
    window->sites = site ? NULL : meta_allocate(WINDOW_PAGES * sizeof(uint32_t));
    if (!window->records || !(site || window->sites) ||
        !(window->start = area_take(size, alignment, records == 1))) {
        meta_free(window->sites);
        meta_free(window->records);
        meta_free(window);
        return NULL;
    }
    window->size = size;
    window->site = site;
    window->is_open = true;
    charge(window, WINDOW_MAPPINGS);
    area_set(window->start, size, (struct entry){.kind = ENTRY_LIVE, .value = (uintptr_t)window});
    return window;
}

struct window *window_open(uint32_t site)
{
    return window_create(site, WINDOW_PAGES, WINDOW_SIZE, WINDOW_SIZE);
}

struct window *window_open_solitary(uint32_t site, size_t capacity, size_t alignment)
{
    struct window *window = window_create(site, 1, align_up(capacity, WINDOW_SIZE), alignment);
    if (window)
        window->is_solitary = true;
    return window;
}

static struct entry dead_entry(const struct window *window)
{
    if (window->sites)
        return (struct entry){.kind = ENTRY_DEAD_MIXED, .value = (uintptr_t)window->sites};
    return (struct entry){.kind = ENTRY_DEAD, .value = window->site};
}

static struct sheet *sheet_at(const struct window *window, size_t page)
{
    for (size_t view = window->view_count; view-- > 0;)
        if (window->view_pages[view] <= page)
            return window->view_sheets[view];
    return NULL;
}

static void give_granules(const struct window *window, size_t page)
{
    const struct record *record = &window->records[page];
    sheet_give(sheet_at(window, page), page * PAGE_GRANULES + record->granule,
               usable_size_for(record->size) / GRANULE);
}

/* Past the budget, private pages that have markers are left with them, in their mapping. */
static bool window_seal(struct window *window)
{
    bool adds_mappings = !window->view_count && !area_borders_sealed(window->start, window->size);
    if (adds_mappings && trap.has_markers && !trap_can_map(0))
        return false;
    if (!area_seal(window->start, window->size, dead_entry(window)))
        return false;
    charge(window, -(int)window->mappings);
    for (size_t page = 0; window->view_count && page < window->next_page; page++)
        if (window->records[page].state == RECORD_STRANDED)
            give_granules(window, page);
    return true;
}

static void window_destroy(struct window *window)
{
    if (!area_entry(window->start).is_sealed)
        area_set(window->start, window->size, dead_entry(window));
    if (window->view_count)
        list_remove(&windows_with_views, &window->link);
    meta_free(window->records);
    meta_free(window);
}

void window_finish(struct window *window)
{
    window->is_open = false;
    if (window->live_objects == 0) {
        window_seal(window);
        window_destroy(window);
    }
}

static bool view_map(const struct window *window, size_t page, const struct sheet *sheet)
{
    size_t offset = page * SMALL_PAGE;
    return alias_map(window->start + offset, sheet->pages + offset, WINDOW_SIZE - offset);
}

bool window_view(struct window *window, struct sheet *sheet)
{
    size_t page = window->next_page;
    if (window->view_count == WINDOW_VIEWS)
        return false;
    if (!view_map(window, page, sheet)) {
        /* The kernel may have unmapped the target first. */
        vm_map_at(page_start(window, page), WINDOW_SIZE - page * SMALL_PAGE);
        return false;
    }
    if (window->view_count)
        charge(window, 1);
    else
        list_append(&windows_with_views, &window->link);
    window->view_pages[window->view_count] = window->populated_pages = (uint16_t)page;
    window->view_sheets[window->view_count++] = sheet;
    return true;
}

struct sheet *window_sheet(const struct window *window)
{
    return sheet_at(window, window->next_page);
}

char *window_issue(struct window *window, size_t offset, size_t size, uint32_t site, uint32_t trace)
{
    size_t page = offset / SMALL_PAGE;
    struct record *record = &window->records[page];
    *record = (struct record){RECORD_LIVE, offset % SMALL_PAGE / GRANULE, 0, trace};
    window->live_objects++;
    if (window->is_solitary) {
        window->object_size = size;
        window->is_open = false;
        return window->start;
    }
    record->size = (uint32_t)size;
    size_t end = pages_for(offset + usable_size_for(size));
    for (size_t i = page; window->sites && i < end; i++)
        window->sites[i] = site;

    struct sheet *sheet = window_sheet(window);
    if (sheet)
        sheet_take(sheet, offset / GRANULE, usable_size_for(size) / GRANULE);
    if (sheet && end > window->populated_pages) {
        window->populated_pages = (uint16_t)min_size(page + POPULATE_PAGES, WINDOW_PAGES);
        alias_populate(page_start(window, page), (window->populated_pages - page) * SMALL_PAGE);
    } else if (end > window->populated_pages && size <= SMALL_PAGE &&
               page >= POPULATE_PRIVATE_PAGES) {
        window->populated_pages = (uint16_t)min_size(page + POPULATE_PRIVATE_PAGES, WINDOW_PAGES);
        vm_populate(page_start(window, page), (window->populated_pages - page) * SMALL_PAGE);
    }
    window->next_page = (uint16_t)end;
    return window->start + offset;
}

bool window_find(struct window *window, const char *address, struct placement *placement)
{
    size_t page = window->is_solitary ? 0 : (size_t)(address - window->start) / SMALL_PAGE;
    while (page > 0 && window->records[page].state == RECORD_NONE)
        page--;
    struct record *record = &window->records[page];
    *placement = (struct placement){
        .window = window,
        .record = record,
        .start = page_start(window, page) + record->granule * GRANULE,
        .size = window->is_solitary ? window->object_size : (size_t)record->size,
        .site = window->sites ? window->sites[page] : window->site,
    };
    return record->state != RECORD_NONE &&
           address < page_start(window, page) + placement_span(placement);
}

bool window_resize(const struct placement *placement, size_t size)
{
    struct window *window = placement->window;
    if (window->is_solitary) {
        if (size > window->size || size < placement->size / 2)
            return false;
        window->object_size = size;
        return true;
    }
    if (window->view_count ? usable_size_for(size) != usable_size_for(placement->size)
                           : align_up(size, SMALL_PAGE) != placement_span(placement))
        return false;
    placement->record->size = (uint32_t)size;
    return true;
}

/* Returns the bitmap that the pages now belong in, or NULL if they are still open. */
static uint64_t *close_pages(struct window *window, size_t first, size_t end)
{
    char *start = page_start(window, first);
    size_t size = (end - first) * SMALL_PAGE;
    /* Locked memory takes no markers. */
    if (trap.has_markers && guard_mark(start, size))
        return window->marked;
    if (!window->view_count)
        vm_purge(start, size);

    /* Each end either splits a mapping or joins two. */
    int mappings = (page_is_in(window->protected, first - 1) ? -1 : 1) +
                   (page_is_in(window->protected, end) ? -1 : 1);
    if ((mappings > 0 && !trap_can_map((size_t)mappings)) || !guard_protect(start, size))
        return NULL;
    charge(window, mappings);
    return window->protected;
}

/* Takes in the pages that were skipped before the object, so that closed spans meet. */
static bool close_object(const struct placement *placement)
{
    struct window *window = placement->window;
    size_t first = (size_t)(placement->record - window->records);
    size_t end = first + placement_span(placement) / SMALL_PAGE;
    struct placement before;
    if (first > 0 && !window_find(window, page_start(window, first) - 1, &before))
        first = before.record->state == RECORD_NONE ? 0
                                                    : (size_t)(before.record - window->records) +
                                                          placement_span(&before) / SMALL_PAGE;
    uint64_t *closed = close_pages(window, first, end);
    for (size_t page = first; closed && page < min_size(end, WINDOW_PAGES); page++)
        closed[page / WORD_BITS] |= bitmap_mask(page);
    return closed;
}

void window_free(const struct placement *placement)
{
    struct window *window = placement->window;
    bool dies = --window->live_objects == 0 && !window->is_open;
    placement->record->state = RECORD_STRANDED;
    if (!dies || !window_seal(window)) {
        if (close_object(placement)) {
            placement->record->state = RECORD_FREED;
            if (window->view_count)
                give_granules(window, (size_t)(placement->record - window->records));
        } else {
            trap_note_untrapped();
        }
    }
    if (dies)
        window_destroy(window);
}

void window_restore_closed(const struct window *window, struct pages pages)
{
    /* Other objects lie on these pages, so they must not be open here even for a moment. */
    size_t offset = (size_t)(pages.start - window->start);
    char *aside = vm_map(pages.size);
    if (!aside)
        return;
    if (!alias_map(aside, sheet_at(window, offset / SMALL_PAGE)->pages + offset, pages.size) ||
        !guard_protect(aside, pages.size) || !alias_settle(pages.start, aside, pages.size))
        vm_unmap(aside, pages.size);
    else if (page_is_in(window->marked, offset / SMALL_PAGE) && guard_mark(pages.start, pages.size))
        vm_set_writable(pages.start, pages.size, true);
}

static bool close_again(const struct window *window, const uint64_t *closed,
                        bool (*close)(char *start, size_t size))
{
    for (size_t page = 0; page < WINDOW_PAGES; page++) {
        size_t first = page;
        while (page_is_in(closed, page))
            page++;
        if (page > first && !close(page_start(window, first), (page - first) * SMALL_PAGE))
            return false;
    }
    return true;
}

bool windows_restore(void)
{
    const struct list *list = &windows_with_views;
    for (const struct link *link = list->first; link; link = list_next(list, link)) {
        const struct window *window = CONTAINER_OF(link, struct window, link);
        for (size_t view = 0; view < window->view_count; view++)
            if (!view_map(window, window->view_pages[view], window->view_sheets[view]))
                return false;
        if (!close_again(window, window->marked, guard_mark) ||
            !close_again(window, window->protected, guard_protect))
            return false;
    }
    return true;
}
