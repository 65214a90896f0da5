#include "kernel.h"

#include "base/needs.h"
#include "os/system.h"
#include "rig.h"
#include "space/space.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define FOREIGN_MAX 64
#define FOREIGN_BYTE 0xf0
#define READINGS_PER_MILLISECOND 16
#define FIRST_RECENT_ADVICE 20

long __real_system_call(long number, const long arguments[6]);
long __wrap_system_call(long number, const long arguments[6]);
unsigned long __real_getauxval(unsigned long type);
unsigned long __wrap_getauxval(unsigned long type);
bool __real_machine_has_shadow_stack(void);
bool __wrap_machine_has_shadow_stack(void);
uint32_t __wrap_clock_milliseconds(void);

#define REAL(name, ...) __real_system_call(SYS_##name, (const long[6]){__VA_ARGS__})

struct kernel kernel;

static unsigned char *foreign[FOREIGN_MAX];
static size_t foreign_count;

unsigned long __wrap_getauxval(unsigned long type)
{
    if (type == AT_PAGESZ && kernel.page_size)
        return kernel.page_size;
    if (type == AT_RANDOM && kernel.address_bits) /* only its address is used */
        return (1UL << kernel.address_bits) - SMALL_PAGE;
    return __real_getauxval(type);
}

bool __wrap_machine_has_shadow_stack(void)
{
    return kernel.has_shadow_stack || __real_machine_has_shadow_stack();
}

uint32_t __wrap_clock_milliseconds(void)
{
    static _Atomic uint32_t readings;
    return LOAD(kernel.milliseconds) + TALLY(readings, 1) / READINGS_PER_MILLISECOND;
}

static size_t page_size(void)
{
    return __wrap_getauxval(AT_PAGESZ);
}

static long whole_pages(long size)
{
    return (long)align_up((size_t)size, page_size());
}

/* Through libc, so that ThreadSanitizer forgets what used to be at the address. */
static long map_anywhere(long size, long protection, long flags)
{
    size_t slack = page_size() - SMALL_PAGE;
    char *mapping = mmap(NULL, (size_t)size + slack, (int)protection, (int)flags, -1, 0);
    if (mapping == MAP_FAILED)
        return -errno;
    size_t before = -(uintptr_t)mapping % page_size();
    if (before)
        munmap(mapping, before);
    if (slack > before)
        munmap(mapping + before + size, slack - before);
    return (long)(mapping + before);
}

static long play_mmap(long start, long size, long protection, long flags)
{
    bool adds = !(flags & MAP_FIXED);
    if ((kernel.address_bits && start && start + size > 1L << kernel.address_bits) ||
        (kernel.commit_limit && adds &&
         LOAD(kernel.committed) + (size_t)size > kernel.commit_limit)) {
        TALLY(kernel.refused, 1);
        return -ENOMEM;
    }
    long result = start ? REAL(mmap, start, size, protection, flags, -1) : -EEXIST;
    TALLY(kernel.occupied, start && result == -EEXIST);
    if (result == -EEXIST && (!start || kernel.is_old))
        result = map_anywhere(size, protection, flags & ~MAP_FIXED_NOREPLACE);
    if (!system_failed(result))
        TALLY(*(adds ? &kernel.committed : &kernel.renewals), adds ? (size_t)size : 1);
    return result;
}

static long play_munmap(long start, long size)
{
    REQUIRE(needs.collector || !space_contains((void *)start),
            "heap addresses were unmapped at %#lx", start);
    TALLY(kernel.committed, -(size_t)size);
    return munmap((void *)start, (size_t)size) ? -errno : 0;
}

static long play_madvise(long start, long size, long advice)
{
    if ((kernel.is_old && advice >= FIRST_RECENT_ADVICE) ||
        (kernel.is_locked && advice == MADV_DONTNEED))
        return -EINVAL;
    TALLY(kernel.purges, advice == MADV_DONTNEED);
    return REAL(madvise, start, size, advice);
}

static long play_mremap(const long a[6])
{
    bool vacates = (a[3] & MREMAP_MAYMOVE) && !(a[3] & MREMAP_DONTUNMAP);
    REQUIRE(!vacates || !space_contains((void *)a[0]), "heap addresses were vacated by a move");
    if ((a[3] & MREMAP_DONTUNMAP) && (kernel.is_old || !is_aligned((size_t)a[4], page_size())))
        return -EINVAL;
    long result = REAL(mremap, a[0], whole_pages(a[1]), whole_pages(a[2]), a[3], a[4]);
    TALLY(kernel.moves, a[3] && !system_failed(result));
    return result;
}

static long play_getrandom(long buffer, long size)
{
    if (kernel.is_old)
        return -ENOSYS;
    kernel.seed = kernel.seed * 6364136223846793005U + 1442695040888963407U;
    size_t given = min_size((size_t)size, sizeof kernel.seed);
    memcpy((void *)buffer, &kernel.seed, given);
    return (long)given;
}

static long fail(long number, const long a[6])
{
    TALLY(kernel.injected, 1);
    TALLY(kernel.failed_moves, number == SYS_mremap && (a[3] & MREMAP_DONTUNMAP));
    if (kernel.unmaps_first && number == SYS_mmap && (a[3] & MAP_FIXED))
        REAL(munmap, a[0], a[1]);
    if (kernel.unmaps_first && number == SYS_mremap && (a[3] & MREMAP_FIXED))
        REAL(munmap, a[4], a[2]);
    return number == SYS_madvise ? -EAGAIN : -ENOMEM;
}

long __wrap_system_call(long number, const long a[6])
{
    /* No lock could outlive a lost wake-up, and a lost complaint would hide a failure. */
    if (number == SYS_futex || number == SYS_write)
        return __real_system_call(number, a);
    if (TALLY(kernel.calls, 1) + 1 - kernel.fail_from < kernel.fail_count)
        return fail(number, a);
    if (number == SYS_getrandom)
        return play_getrandom(a[0], a[1]);
    if (number != SYS_mmap && number != SYS_munmap && number != SYS_madvise && number != SYS_mremap)
        return __real_system_call(number, a);

    /* A kernel refuses a start inside a page, but rounds a length up. */
    if (!is_aligned((size_t)a[0], page_size()))
        return -EINVAL;
    if (number == SYS_mmap)
        return play_mmap(a[0], whole_pages(a[1]), a[2], a[3]);
    if (number == SYS_munmap)
        return play_munmap(a[0], whole_pages(a[1]));
    return number == SYS_madvise ? play_madvise(a[0], whole_pages(a[1]), a[2]) : play_mremap(a);
}

bool kernel_plant_foreign(void *address)
{
    REQUIRE(foreign_count < FOREIGN_MAX, "too many foreign pages");
    long start = (long)align_down((uintptr_t)address, page_size());
    if (REAL(mmap, start, (long)page_size(), PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1) != start)
        return false;
    foreign[foreign_count++] = memset((void *)start, FOREIGN_BYTE, page_size());
    return true;
}

void kernel_check_foreign(void)
{
    for (size_t i = 0; i < foreign_count; i++)
        for (size_t at = 0; at < page_size(); at++)
            REQUIRE(foreign[i][at] == FOREIGN_BYTE, "the foreign page at %p was harmed",
                    (void *)foreign[i]);
}
