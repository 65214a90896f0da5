/* Sheets: the physical memory of small objects. A sheet is as large as a window, and is shared by
 * all sites and sizes, since no stale pointer can reach it. A bitmap tells which of its 16-byte
 * granules are taken. All of this runs under the lock. */
#pragma once

#include "base/size_class.h"
#include "policy/trap/state.h"

#define GRANULE MIN_ALIGNMENT
#define PAGE_GRANULES (SMALL_PAGE / GRANULE)
#define SHEET_GRANULES (WINDOW_SIZE / GRANULE)

struct sheet {
    char *pages;     /* the mapping that views are made from */
    uint64_t *taken; /* by granule */
    size_t used;     /* granules */
    size_t peak;     /* of `used`, since empty pages were last given back */
    char *copy;      /* during fork */
    struct sheet *next;
};

/* What an object needs, in granules: so many of them, starting at a multiple of `step`. */
struct sheet_shape {
    size_t length;
    size_t step;
};

/* All sheets, newest first. */
extern HIDDEN struct sheet *sheets;

/* A sheet in which most pages from `page` on have room for the shape: `*favourite` if that will do,
 * or else another, or else a new one. NULL if there is no memory. */
struct sheet *sheet_choose(struct sheet **favourite, struct sheet_shape shape, size_t page);

/* The first granule where the shape fits, that lies in one of `count` pages from `page` on; or
 * SHEET_GRANULES. */
size_t sheet_find(const struct sheet *sheet, struct sheet_shape shape, size_t page, size_t count);

void sheet_take(struct sheet *sheet, size_t first, size_t length);
void sheet_give(struct sheet *sheet, size_t first, size_t length);

bool sheet_page_is_empty(const struct sheet *sheet, size_t page);

/* Gives the empty pages back to the kernel. */
void sheet_purge(struct sheet *sheet);
