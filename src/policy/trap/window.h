/* Windows. Pages are handed out in address order, each once, and closed when their object is freed.
 * A window dies when it has been filled and its last object has gone; only the site of its objects
 * is remembered then. All of this runs under the lock. */
#pragma once

#include "base/list.h"
#include "policy/trap/sheet.h"

#define WINDOW_VIEWS 8

/* A window adds at most itself, and the sealed span that it cuts off. */
#define WINDOW_MAPPINGS 2

enum record_state {
    RECORD_NONE, /* no object starts in this page */
    RECORD_LIVE,
    RECORD_FREED,
    RECORD_STRANDED, /* freed, but its pages could not be closed, so it keeps its granules */
};

struct record {
    uint32_t state : 2;
    uint32_t granule : 8; /* in its page */
    uint32_t size : 22;   /* as requested */
    uint32_t trace;       /* of the allocation */
};

struct window {
    char *start;
    size_t size;        /* WINDOW_SIZE, unless it is solitary */
    size_t object_size; /* if it is solitary: it holds one object, which may grow to fill it */
    bool is_solitary;
    bool is_open; /* more objects may come */
    uint16_t next_page, populated_pages, live_objects;
    uint32_t mappings; /* its share of trap.mappings */
    uint32_t site;
    uint32_t *sites;        /* by page, if sites share it */
    struct record *records; /* by page */

    /* Closed pages, by the way in which they were closed. */
    uint64_t marked[WINDOW_PAGES / WORD_BITS];
    uint64_t protected[WINDOW_PAGES / WORD_BITS];

    /* Each view reaches to the next. A window with none has private pages. */
    uint8_t view_count;
    uint16_t view_pages[WINDOW_VIEWS];
    struct sheet *view_sheets[WINDOW_VIEWS];
    struct link link; /* among the windows with views */
};

/* An object, live or freed, in a window that is not dead. */
struct placement {
    struct window *window;
    struct record *record;
    char *start;
    size_t size; /* as requested */
    uint32_t site;
};

/* Each returns NULL if there is no memory. Sites share a window whose site is zero. */
struct window *window_open(uint32_t site);
struct window *window_open_solitary(uint32_t site, size_t capacity, size_t alignment);

/* No more objects will come. The window may be gone after this. */
void window_finish(struct window *window);

/* Makes the pages that have not been handed out a view of `sheet`. If that fails, the window must
 * be finished. */
bool window_view(struct window *window, struct sheet *sheet);

/* The sheet that the next object would lie in, or NULL. */
struct sheet *window_sheet(const struct window *window);

/* Hands out an object at an offset in or beyond the next page. */
char *window_issue(struct window *window, size_t offset, size_t size, uint32_t site,
                   uint32_t trace);

/* Finds the object whose pages hold `address`. */
bool window_find(struct window *window, const char *address, struct placement *placement);

/* Changes the size of a live object, if that needs no other pages. */
bool window_resize(const struct placement *placement, size_t size);

/* Frees a live object. The window may be gone after this. */
void window_free(const struct placement *placement);

/* Puts back closed pages of a view, which something else has been mapped over. */
void window_restore_closed(const struct window *window, struct pages pages);

/* In a child, once the sheets are back: maps every view again, and closes what was closed. */
bool windows_restore(void);

/* The bytes that an object takes. */
static inline size_t usable_size_for(size_t size)
{
    return align_up(max_size(size, 1), GRANULE);
}

/* The pages that an object reaches into. */
static inline struct pages pages_of(const char *start, size_t size)
{
    return pages_rounded((struct pages){(char *)start, usable_size_for(size)}, SMALL_PAGE);
}

/* The bytes of the pages that it may use. */
static inline size_t placement_span(const struct placement *placement)
{
    size_t offset = (uintptr_t)placement->start % SMALL_PAGE;
    return placement->window->is_solitary
               ? placement->window->size
               : align_up(offset + usable_size_for(placement->size), SMALL_PAGE);
}
