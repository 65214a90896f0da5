#include "os/vm.h"

#include "os/system.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED 24
#endif

#define READ_WRITE (PROT_READ | PROT_WRITE)

#define FLAGS (MAP_PRIVATE | MAP_ANONYMOUS)

/* No machine that runs glibc refuses less than this for want of memory. */
#define ALWAYS_GRANTED (64 * MIB)

size_t vm_page_size;

/* Whether a fresh mapping was locked, and so filled at once, when a purge last met a lock. */
static _Atomic bool all_is_locked;

static struct {
    char *start;
    size_t size;
    _Atomic size_t next; /* goes round the first half */
} metadata;

void vm_start(void)
{
    vm_page_size = getauxval(AT_PAGESZ);
}

static long advise(char *start, size_t size, int advice)
{
    return SYSTEM_CALL(madvise, (long)start, (long)size, advice);
}

/* Without MAP_NORESERVE, fork fails once the merged heap is larger than RAM plus swap. A sandbox
 * may refuse that flag, or MAP_FIXED_NOREPLACE, without which the address is a hint. */
static long map_with_any_pages(char *start, size_t size, int protection, int placement)
{
    static const int sacrifices[] = {0, MAP_NORESERVE, MAP_NORESERVE | MAP_FIXED_NOREPLACE};
    long result = -EINVAL;
    for (size_t i = 0; i < COUNT_OF(sacrifices) && (result == -EINVAL || result == -EPERM); i++)
        result = SYSTEM_CALL(mmap, (long)start, (long)size, protection,
                             (FLAGS | MAP_NORESERVE | placement) & ~sacrifices[i], -1);
    return result;
}

static long map(char *start, size_t size, int protection, int placement)
{
    long result = map_with_any_pages(start, size, protection, placement);
    /* Pools are sparse, and a huge page would make each touched page 512. */
    if (!system_failed(result))
        advise((char *)result, size, MADV_NOHUGEPAGE);
    return result;
}

void vm_keep_metadata_in(char *start, size_t size)
{
    metadata.start = start;
    metadata.size = size;
}

bool vm_is_metadata(uintptr_t address)
{
    return address - (uintptr_t)metadata.start < min_size(LOAD(metadata.next), metadata.size);
}

char *vm_metadata_hint(size_t size)
{
    if (size >= metadata.size / 2)
        return NULL;
    size_t offset = TALLY(metadata.next, align_up(size, vm_page_size));
    return metadata.start + offset % (metadata.size / 2);
}

void *vm_map(size_t size)
{
    long result = map(vm_metadata_hint(size), size, READ_WRITE, 0);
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

bool word_is_readable(uintptr_t address)
{
    /* Asked to wake and to move no thread, the kernel only compares the word. */
    long word = (long)(address - address % sizeof(uint32_t));
    long result = SYSTEM_CALL(futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word);
    return result == 0 || result == -EAGAIN;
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
    long result = SYSTEM_CALL(mmap, 0, (long)size, READ_WRITE, FLAGS, -1);
    if (system_failed(result))
        return false;
    vm_unmap((void *)result, size);
    return true;
}

/* Maps fresh memory over whole pages. */
static bool map_over(char *start, size_t size, int protection)
{
    /* Older kernels unmap first, and then fail. */
    return !system_failed(map(start, size, protection, MAP_FIXED)) ||
           vm_map_at(start, size) == VM_DONE;
}

static bool fresh_memory_is_locked(void)
{
    char *page = vm_map(vm_page_size);
    if (!page)
        return true;
    bool is_locked = advise(page, vm_page_size, MADV_DONTNEED) != 0;
    vm_unmap(page, vm_page_size);
    return is_locked;
}

/* A lock that the program left on freed memory goes with its pages. One on everything stays. */
static bool purge_locked(char *start, size_t size)
{
    bool keeps_lock = LOAD(all_is_locked) || fresh_memory_is_locked();
    STORE(all_is_locked, keeps_lock);
    if (keeps_lock)
        return advise(start, size, MADV_DONTNEED_LOCKED) == 0;
    return map_over(start, size, READ_WRITE);
}

bool vm_purge(char *start, size_t size)
{
    char *first = (char *)align_up((uintptr_t)start, vm_page_size);
    char *end = (char *)align_down((uintptr_t)start + size, vm_page_size);
    if (first >= end)
        return false;
    long result = advise(first, (size_t)(end - first), MADV_DONTNEED);
    return result == -EINVAL ? purge_locked(first, (size_t)(end - first)) : result == 0;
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
    size_t before = (uintptr_t)start % vm_page_size;
    if (!LOAD(unsupported) && advise(start - before, before + size, MADV_POPULATE_WRITE) == -EINVAL)
        STORE(unsupported, true);
}

bool vm_populate_checked(char *start, size_t size)
{
    return advise(start, size, MADV_POPULATE_WRITE) == 0;
}

void vm_renew(char *start, size_t size)
{
    if (!LOAD(all_is_locked))
        map_over(start, size, READ_WRITE);
    else
        vm_purge(start, size);
}

void vm_reset(char *start, size_t size)
{
    if (LOAD(all_is_locked) || !is_aligned((uintptr_t)start | size, vm_page_size) ||
        !map_over(start, size, READ_WRITE))
        vm_zero(start, size);
}

void vm_seal(char *start, size_t size)
{
    if (LOAD(all_is_locked))
        vm_purge(start, size);
    else
        map_over(start, size, PROT_READ);
}

bool vm_allow_huge_pages(char *start, size_t size)
{
    return LOAD(all_is_locked) ||
           !system_failed(map_with_any_pages(start, size, READ_WRITE, MAP_FIXED)) ||
           vm_purge(start, size) || vm_map_at(start, size) != VM_REFUSED;
}

bool vm_set_writable(const char *start, size_t size, bool writable)
{
    size_t before = (uintptr_t)start % vm_page_size;
    return SYSTEM_CALL(mprotect, (long)(start - before), (long)(before + size),
                       writable ? READ_WRITE : PROT_READ) == 0;
}

bool vm_can_move(char *source, size_t size)
{
    /* Moving locked pages would unlock the whole mapping that they leave. The kernel refuses
     * MADV_COLD for those, and for others it is only a hint. */
    if (LOAD(all_is_locked) || advise(source, vm_page_size, MADV_COLD) == -EINVAL)
        return false;
    /* A move of several mappings can fail half way. Growing in place succeeds only beside a hole
     * that the collector has made, and its error tells whether the source is one. */
    long result = SYSTEM_CALL(mremap, (long)source, (long)size, (long)(size + vm_page_size), 0);
    if (result == (long)source)
        vm_unmap(source + size, vm_page_size);
    return result == -ENOMEM || result == (long)source;
}

enum vm_move_result vm_move(char *target, char *source, size_t size)
{
    if (!vm_purge(target, size))
        return VM_IMMOVABLE;

    long length = (long)size;
    long result = SYSTEM_CALL(mremap, (long)source, length, length,
                              MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, (long)target);
    if (result == (long)target)
        return VM_MOVED;
    bool mapped = vm_purge(target, size) || vm_map_at(target, size) != VM_REFUSED;
    return mapped ? VM_IMMOVABLE : VM_LOST;
}
