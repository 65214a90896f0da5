#include "os/alias.h"

#include "os/system.h"
#include "os/vm.h"

#include <errno.h>
#include <sys/mman.h>

#define MOVE_TO_TARGET (MREMAP_MAYMOVE | MREMAP_FIXED)

static bool advise(char *start, size_t size, int advice)
{
    return SYSTEM_CALL(madvise, (long)start, (long)size, advice) == 0;
}

char *alias_create(size_t size)
{
    long result =
        SYSTEM_CALL(mmap, (long)vm_metadata_hint(size), (long)size, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (system_failed(result))
        return NULL;
    advise((char *)result, size, MADV_NOHUGEPAGE);
    return (char *)result;
}

bool alias_settle(char *target, char *source, size_t size)
{
    return advise(source, size, MADV_DONTFORK) &&
           SYSTEM_CALL(mremap, (long)source, (long)size, (long)size, MOVE_TO_TARGET,
                       (long)target) == (long)target;
}

bool alias_map(char *target, char *source, size_t size)
{
    return SYSTEM_CALL(mremap, (long)source, 0, (long)size, MOVE_TO_TARGET, (long)target) ==
           (long)target;
}

void alias_populate(char *start, size_t size)
{
    /* A read fault maps the neighbours too, and maps shared memory writable. */
    advise(start, size, MADV_POPULATE_READ);
}

void alias_purge(char *start, size_t size)
{
    advise(start, size, MADV_REMOVE);
}

bool guard_has_markers(void)
{
    char *page = alias_create(vm_page_size);
    if (!page)
        return false;
    /* Emulators accept advice that they do not know, so see that the page really faults. */
    bool works = guard_mark(page, vm_page_size) && !advise(page, vm_page_size, MADV_POPULATE_READ);
    vm_unmap(page, vm_page_size);
    return works;
}

bool guard_mark(char *start, size_t size)
{
    return advise(start, size, MADV_GUARD_INSTALL);
}

bool guard_protect(char *start, size_t size)
{
    return SYSTEM_CALL(mprotect, (long)start, (long)size, PROT_NONE) == 0;
}

bool guard_seal(char *start, size_t size)
{
    /* MAP_NORESERVE only lets it merge with its neighbours, and OpenSSH's filter refuses it. */
    long flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    long result = SYSTEM_CALL(mmap, (long)start, (long)size, PROT_NONE, flags | MAP_NORESERVE, -1);
    if (result == -EINVAL)
        result = SYSTEM_CALL(mmap, (long)start, (long)size, PROT_NONE, flags, -1);
    return result == (long)start;
}
