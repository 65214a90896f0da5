#include "policy/trap/sheet.h"

#include "os/alias.h"
#include "policy/trap/area.h"
#include "space/meta.h"

#define PAGE_WORDS (PAGE_GRANULES / WORD_BITS)

/* A sheet this full gets no new views. The rest is for the slow sites that have one already, and
 * would otherwise need another mapping. */
#define FULL (SHEET_GRANULES / 16 * 15)

/* Choosing looks at this many pages of a sheet, and at this many sheets. */
#define SAMPLED_PAGES 8
#define SAMPLED_SHEETS 8

struct sheet *sheets;

/* The first granule from `from` on that is taken, or that is free; at least `end` if none is. */
static size_t next_granule(const struct sheet *sheet, bool taken, size_t from, size_t end)
{
    for (; from < end; from = align_down(from, WORD_BITS) + WORD_BITS) {
        uint64_t word = sheet->taken[from / WORD_BITS];
        word = (taken ? word : ~word) >> from % WORD_BITS;
        if (word)
            return from + (size_t)__builtin_ctzl(word);
    }
    return end;
}

size_t sheet_find(const struct sheet *sheet, struct sheet_shape shape, size_t page, size_t count)
{
    size_t end = min_size((page + count) * PAGE_GRANULES, SHEET_GRANULES - shape.length + 1);
    for (size_t first = page * PAGE_GRANULES;;) {
        first = next_granule(sheet, false, first, end);
        if (shape.step > 1)
            first = (first + shape.step - 1) / shape.step * shape.step;
        if (first >= end)
            return SHEET_GRANULES;
        size_t obstacle = next_granule(sheet, true, first, first + shape.length);
        if (obstacle >= first + shape.length)
            return first;
        first = obstacle;
    }
}

static bool sheet_suits(const struct sheet *sheet, struct sheet_shape shape, size_t page)
{
    size_t reach = pages_for(shape.length * GRANULE);
    reach += shape.step > 1 ? reach : 0;
    size_t hits = 0;
    for (size_t i = 0; i < SAMPLED_PAGES; i++) {
        size_t sampled = page + (WINDOW_PAGES - page) * i / SAMPLED_PAGES;
        hits += sheet_find(sheet, shape, sampled, reach) < SHEET_GRANULES;
    }
    return 2 * hits > SAMPLED_PAGES;
}

static bool sheet_map(struct sheet *sheet)
{
    char *memory = alias_create(WINDOW_SIZE);
    if (!memory)
        return false;
    /* In the area, so that in a child that lacks the sheet nothing else comes to lie there. */
    sheet->pages = area_take(WINDOW_SIZE, WINDOW_SIZE, false);
    if (sheet->pages && alias_settle(sheet->pages, memory, WINDOW_SIZE))
        return true;
    vm_unmap(memory, WINDOW_SIZE);
    return false;
}

static struct sheet *sheet_create(void)
{
    struct sheet *sheet = meta_allocate(sizeof *sheet);
    if (!sheet)
        return NULL;
    sheet->taken = meta_allocate(WINDOW_PAGES * PAGE_WORDS * sizeof(uint64_t));
    if (!sheet->taken || !sheet_map(sheet)) {
        meta_free(sheet->taken);
        meta_free(sheet);
        return NULL;
    }
    trap.mappings += 2;
    sheet->next = sheets;
    return sheets = sheet;
}

/* Each search goes on where the last one ended, so every sheet has its turn. */
static struct sheet *sheet_search(struct sheet_shape shape, size_t page)
{
    static struct sheet *rover;
    const struct sheet *last = rover = rover ? rover : sheets;
    for (size_t tries = 0; rover && tries < SAMPLED_SHEETS;) {
        rover = rover->next ? rover->next : sheets;
        if (rover->used < FULL) {
            if (sheet_suits(rover, shape, page))
                return rover;
            tries++;
        }
        if (rover == last)
            break;
    }
    return NULL;
}

struct sheet *sheet_choose(struct sheet **favourite, struct sheet_shape shape, size_t page)
{
    struct sheet *sheet = *favourite;
    if (!sheet || sheet->used >= FULL || !sheet_suits(sheet, shape, page))
        sheet = sheet_search(shape, page);
    return *favourite = sheet ? sheet : sheet_create();
}

static void flip(struct sheet *sheet, size_t first, size_t length)
{
    while (length > 0) {
        size_t count = min_size(length, WORD_BITS - first % WORD_BITS);
        sheet->taken[first / WORD_BITS] ^= UINT64_MAX >> (WORD_BITS - count) << first % WORD_BITS;
        first += count;
        length -= count;
    }
}

void sheet_take(struct sheet *sheet, size_t first, size_t length)
{
    flip(sheet, first, length);
    sheet->used += length;
    sheet->peak = max_size(sheet->peak, sheet->used);
}

void sheet_give(struct sheet *sheet, size_t first, size_t length)
{
    flip(sheet, first, length);
    sheet->used -= length;
    if (sheet->peak - sheet->used >= (sheet->used ? SHEET_GRANULES / 2 : SHEET_GRANULES / 64))
        sheet_purge(sheet);
}

bool sheet_page_is_empty(const struct sheet *sheet, size_t page)
{
    size_t end = (page + 1) * PAGE_GRANULES;
    return next_granule(sheet, true, page * PAGE_GRANULES, end) >= end;
}

void sheet_purge(struct sheet *sheet)
{
    for (size_t page = 0; page < WINDOW_PAGES; page++) {
        size_t first = page;
        while (page < WINDOW_PAGES && sheet_page_is_empty(sheet, page))
            page++;
        if (page > first)
            alias_purge(sheet->pages + first * SMALL_PAGE, (page - first) * SMALL_PAGE);
    }
    sheet->peak = sheet->used;
}
