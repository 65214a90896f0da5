#include "policy/trap/recovery.h"

#include "os/alias.h"
#include "policy/trap/area.h"
#include "space/meta.h"

#include <string.h>

#define KEPT_OBJECTS 2048
#define OPEN_OBJECTS 1024

struct contents {
    char *start;
    size_t size;
    char bytes[];
};

SPARSE static struct contents *kept[KEPT_OBJECTS];
SPARSE static struct pages opened[OPEN_OBJECTS];
static size_t kept_count, opened_count;

void recovery_keep_contents(const char *start, size_t size)
{
    /* The program may have protected an object of a page or more. */
    struct contents *copy = size < SMALL_PAGE ? meta_allocate(sizeof *copy + size) : NULL;
    if (!copy)
        return;
    *copy = (struct contents){(char *)start, size};
    memcpy(copy->bytes, start, size);
    struct contents **place = &kept[kept_count++ % KEPT_OBJECTS];
    struct contents *oldest = *place;
    *place = copy;
    meta_free(oldest);
}

/* The fresh page is open to other threads already, so a byte that is not zero is theirs. */
static void restore_bytes(_Atomic char *to, const char *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (from[i])
            atomic_compare_exchange_strong(&to[i], &(char){0}, from[i]);
}

static void restore_contents(struct pages pages)
{
    for (size_t age = 1; age <= min_size(kept_count, KEPT_OBJECTS); age++) {
        const struct contents *copy = kept[(kept_count - age) % KEPT_OBJECTS];
        if (copy && pages_contain(pages, copy->start)) {
            size_t room = (size_t)(pages.start + pages.size - copy->start);
            restore_bytes((_Atomic char *)copy->start, copy->bytes, min_size(copy->size, room));
            return;
        }
    }
}

static bool any_is_open(struct pages span)
{
    for (size_t i = 0; i < min_size(opened_count, OPEN_OBJECTS); i++)
        if (pages_contain(span, opened[i].start) || pages_contain(opened[i], span.start))
            return true;
    return false;
}

bool recovery_has_opened(const char *address)
{
    return any_is_open((struct pages){(char *)address, 1});
}

bool recovery_open(struct pages pages)
{
    /* Another thread may have faulted first, and written since. */
    bool is_closed = !word_is_readable((uintptr_t)pages.start) ||
                     !word_is_readable((uintptr_t)pages.start + pages.size - 1);
    if ((is_closed && !guard_seal(pages.start, pages.size)) ||
        !vm_set_writable(pages.start, pages.size, true))
        return false;
    if (is_closed)
        restore_contents(pages);
    return true;
}

/* Each way leaves the pages like their neighbours, so that the mappings merge again. */
static void close_again(struct pages pages)
{
    struct entry entry = area_entry(pages.start);
    if (entry.is_sealed) {
        /* Only sealing whole windows frees their page tables. */
        struct pages windows = pages_rounded(pages, WINDOW_SIZE);
        pages = any_is_open(windows) ? pages : windows;
        guard_seal(pages.start, pages.size);
    } else if (entry.kind == ENTRY_LIVE && entry_window(entry)->view_count) {
        window_restore_closed(entry_window(entry), pages);
    } else {
        vm_renew(pages.start, pages.size);
        if (!trap.has_markers || !guard_mark(pages.start, pages.size))
            guard_protect(pages.start, pages.size);
    }
}

void recovery_note_opened(struct pages pages)
{
    struct pages *place = &opened[opened_count++ % OPEN_OBJECTS];
    struct pages oldest = *place;
    *place = pages;
    if (oldest.start)
        close_again(oldest);
}

bool recovery_walk(bool (*visit)(const char *start, size_t size, bool is_live))
{
    for (size_t i = 0; i < min_size(kept_count, KEPT_OBJECTS); i++)
        if (kept[i] && !visit(kept[i]->bytes, kept[i]->size, false))
            return false;
    for (size_t i = 0; i < min_size(opened_count, OPEN_OBJECTS); i++)
        if (opened[i].start && word_is_readable((uintptr_t)opened[i].start) &&
            !visit(opened[i].start, opened[i].size, false))
            return false;
    return true;
}

void recovery_forget(struct pages pages)
{
    for (size_t i = 0; i < min_size(kept_count, KEPT_OBJECTS); i++) {
        if (kept[i] && pages_contain(pages, kept[i]->start)) {
            meta_free(kept[i]);
            kept[i] = NULL;
        }
    }
    for (size_t i = 0; i < min_size(opened_count, OPEN_OBJECTS); i++)
        if (pages_contain(pages, opened[i].start))
            opened[i] = (struct pages){0};
}
