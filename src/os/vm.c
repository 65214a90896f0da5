#include "os/vm.h"

#include "os/system.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED 24
#endif

#define READ_WRITE (PROT_READ | PROT_WRITE)

/* Without MAP_NORESERVE, fork fails once the merged heap is larger than RAM plus swap. */
#define FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* No machine that runs glibc refuses less than this for want of memory. */
#define ALWAYS_GRANTED (64 * MIB)

size_t vm_page_size;

/* Set once a purge meets locked memory. Under mlockall a fresh mapping is filled at once. */
static _Atomic bool memory_is_locked;

void vm_start(void)
{
    vm_page_size = getauxval(AT_PAGESZ);
}

static long advise(char *start, size_t size, int advice)
{
    return SYSTEM_CALL(madvise, (long)start, (long)size, advice);
}

static long map(char *start, size_t size, int protection, int placement)
{
    long result = SYSTEM_CALL(mmap, (long)start, (long)size, protection, FLAGS | placement, -1);
    /* Pools are sparse, and a huge page would make each touched page 512. */
    if (!system_failed(result))
        advise((char *)result, size, MADV_NOHUGEPAGE);
    return result;
}

void *vm_map(size_t size)
{
    long result = map(NULL, size, READ_WRITE, 0);
    return system_failed(result) ? NULL : (void *)result;
}

void vm_unmap(void *start, size_t size)
{
    SYSTEM_CALL(munmap, (long)start, (long)size);
}

void *vm_map_uninherited(size_t size)
{
    void *start = vm_map(size);
    if (!start || advise(start, size, MADV_WIPEONFORK) == 0)
        return start;
    vm_unmap(start, size);
    return NULL;
}

enum vm_result vm_map_at(char *start, size_t size)
{
    long result = map(start, size, READ_WRITE, MAP_FIXED_NOREPLACE);
    if (result == (long)start)
        return VM_DONE;
    if (system_failed(result))
        return result == -EEXIST ? VM_OCCUPIED : VM_REFUSED;
    /* Old kernels and valgrind take the address as a hint. */
    vm_unmap((void *)result, size);
    return VM_OCCUPIED;
}

bool vm_would_grant(size_t size)
{
    if (size < ALWAYS_GRANTED)
        return true;
    long result = SYSTEM_CALL(mmap, 0, (long)size, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (system_failed(result))
        return false;
    vm_unmap((void *)result, size);
    return true;
}

bool vm_purge(char *start, size_t size)
{
    char *first = (char *)align_up((uintptr_t)start, vm_page_size);
    char *end = (char *)align_down((uintptr_t)start + size, vm_page_size);
    if (first >= end)
        return false;
    long result = advise(first, (size_t)(end - first), MADV_DONTNEED);
    if (result == -EINVAL) {
        STORE(memory_is_locked, true);
        result = advise(first, (size_t)(end - first), MADV_DONTNEED_LOCKED);
    }
    return result == 0;
}

void vm_zero(char *start, size_t size)
{
    if (!vm_purge(start, size)) {
        memset(start, 0, size);
        return;
    }
    size_t tail = ((uintptr_t)start + size) % vm_page_size;
    memset(start, 0, -(uintptr_t)start % vm_page_size);
    memset(start + size - tail, 0, tail);
}

void vm_populate(char *start, size_t size)
{
    static _Atomic bool unsupported;
    if (!LOAD(unsupported) && advise(start, size, MADV_POPULATE_WRITE) == -EINVAL)
        STORE(unsupported, true);
}

static void replace(char *start, size_t size, int protection)
{
    if (LOAD(memory_is_locked))
        vm_purge(start, size);
    else if (system_failed(map(start, size, protection, MAP_FIXED)))
        vm_map_at(start, size); /* older kernels unmap first, and then fail */
}

void vm_renew(char *start, size_t size)
{
    replace(start, size, READ_WRITE);
}

void vm_seal(char *start, size_t size)
{
    replace(start, size, PROT_READ);
}

bool vm_set_writable(const char *start, size_t size, bool writable)
{
    size_t before = (uintptr_t)start % vm_page_size;
    return SYSTEM_CALL(mprotect, (long)(start - before), (long)(before + size),
                       writable ? READ_WRITE : PROT_READ) == 0;
}

enum vm_move_result vm_move(char *target, char *source, size_t size)
{
    /* Moving locked pages would unlock the whole mapping that they leave. */
    if (!vm_purge(target, size) || LOAD(memory_is_locked))
        return VM_IMMOVABLE;

    /* A move of several mappings can fail half way. Growing in place cannot succeed here, and its
     * error tells whether the source is one. */
    long length = (long)size;
    long result = SYSTEM_CALL(mremap, (long)source, length, length + (long)vm_page_size, 0);
    if (result != -ENOMEM)
        return result == -EFAULT ? VM_SPLIT : VM_IMMOVABLE;

    result = SYSTEM_CALL(mremap, (long)source, length, length,
                         MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, (long)target);
    if (result == (long)target)
        return VM_MOVED;
    bool mapped = vm_purge(target, size) || vm_map_at(target, size) != VM_REFUSED;
    return mapped ? VM_IMMOVABLE : VM_LOST;
}
