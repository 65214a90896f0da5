/* The program's ways to lock, protect or mark memory. glibc unmaps a large object when it is freed,
 * which ends all that. We keep its addresses, so we have to know. */
#include "api/next.h"
#include "os/alias.h"
#include "pool/range_pages.h"

#include <sys/mman.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORT int mlock(const void *start, size_t size)
{
    ranges_note_alteration(start);
    return NEXT(mlock)(start, size);
}

EXPORT int mlock2(const void *start, size_t size, unsigned flags)
{
    ranges_note_alteration(start);
    return NEXT(mlock2)(start, size, flags);
}

EXPORT int mprotect(void *start, size_t size, int protection)
{
    ranges_note_alteration(start);
    return NEXT(mprotect)(start, size, protection);
}

EXPORT int pkey_mprotect(void *start, size_t size, int protection, int key)
{
    ranges_note_alteration(start);
    return NEXT(pkey_mprotect)(start, size, protection, key);
}

/* Most of this advice changes what the memory does. NumPy asks for huge pages for every large
 * array. */
EXPORT int madvise(void *start, size_t size, int advice)
{
    if (advice == MADV_DONTFORK || advice == MADV_WIPEONFORK || advice == MADV_DONTDUMP ||
        advice == MADV_MERGEABLE || advice == MADV_GUARD_INSTALL)
        ranges_note_alteration(start);
    else if (advice == MADV_HUGEPAGE)
        ranges_note_split(start, size);
    return NEXT(madvise)(start, size, advice);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
