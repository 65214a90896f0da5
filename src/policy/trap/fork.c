#include "policy/trap/fork.h"

#include "os/alias.h"
#include "os/log.h"
#include "os/process.h"
#include "os/signal_calls.h"
#include "policy/trap/window.h"

#include <stdlib.h>
#include <string.h>

/* The process that has the sheets. A child of vfork has them too, and so never faults for want of
 * them. */
static _Atomic long owner;

/* Under the lock. */
static bool is_under_way;
static signal_mask usual_mask;

void fork_start(void)
{
    STORE(owner, process_id());
}

static char *sheet_copy(const struct sheet *sheet)
{
    char *copy = alias_create(WINDOW_SIZE);
    for (size_t page = 0; copy && page < WINDOW_PAGES; page++) {
        size_t first = page;
        while (page < WINDOW_PAGES && !sheet_page_is_empty(sheet, page))
            page++;
        size_t offset = first * SMALL_PAGE;
        size_t size = (page - first) * SMALL_PAGE;
        if (size > SMALL_PAGE) {
            alias_populate(sheet->pages + offset, size);
            vm_populate(copy + offset, size);
        }
        memcpy(copy + offset, sheet->pages + offset, size);
    }
    return copy;
}

void fork_prepare(void)
{
    trap_lock();
    is_under_way = true;
    /* A handler's writes could miss the copy, and fork_mend needs SIGSEGV. */
    if (sheets)
        usual_mask = signal_set_mask(ALL_SIGNALS & ~SIGNAL_BIT(SIGSEGV) & ~SIGNAL_BIT(SIGBUS));
    for (struct sheet *sheet = sheets; sheet; sheet = sheet->next)
        sheet->copy = sheet_copy(sheet);
}

static void adopt_copies(void)
{
    bool is_whole = true;
    for (struct sheet *sheet = sheets; sheet; sheet = sheet->next) {
        is_whole &= sheet->copy && alias_settle(sheet->pages, sheet->copy, WINDOW_SIZE);
        sheet->copy = NULL;
    }
    STORE(owner, process_id());
    if (!is_whole || !windows_restore()) {
        log_message("policy=trap has no memory to copy the heap for the child of a fork");
        abort();
    }
}

static bool has_copies(void)
{
    return is_under_way && sheets && sheets->copy;
}

void fork_finish(bool in_child)
{
    /* The pid alone does not tell: the first processes of two namespaces have the same. */
    if (in_child && (has_copies() || fork_was_bypassed()))
        adopt_copies();
    for (struct sheet *sheet = sheets; sheet; sheet = sheet->next) {
        if (sheet->copy)
            vm_unmap(sheet->copy, WINDOW_SIZE);
        sheet->copy = NULL;
    }
    is_under_way = false;
    signal_mask mask = usual_mask;
    bool was_masked = sheets;
    trap_unlock();
    if (was_masked)
        signal_set_mask(mask);
}

bool fork_is_under_way(void)
{
    return is_under_way;
}

bool fork_mend(void)
{
    if (LOAD(trap.holder) != thread_identity() || !has_copies() || !fork_was_bypassed())
        return false;
    adopt_copies();
    return true;
}

bool fork_was_bypassed(void)
{
    return process_id() != LOAD(owner);
}
