// Requests that cannot be met. glibc passes every case.
#include "cases.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define CHECK_ENOMEM(call) (errno = 0, CHECK((call) == NULL && errno == ENOMEM))

static void check_refused(size_t size)
{
    void *result = &result;
    CHECK_ENOMEM(malloc(size));
    CHECK_ENOMEM(calloc(1, size));
    CHECK_ENOMEM(realloc(NULL, size));
    CHECK_ENOMEM(reallocarray(NULL, size, 1));
    CHECK_ENOMEM(aligned_alloc(64, size));
    CHECK_ENOMEM(memalign(MIB, size));
    CHECK_ENOMEM(valloc(size));
    CHECK_ENOMEM(pvalloc(size));
    CHECK(posix_memalign(&result, 4096, size) == ENOMEM && result == &result);
}

CASE(sizes_near_size_max_and_ptrdiff_max_give_enomem)
{
    for (size_t gap = 0; gap < 4 * MIB; gap = 2 * gap + 1) {
        check_refused(SIZE_MAX - gap);
        check_refused(PTRDIFF_MAX - gap);
        check_refused(PTRDIFF_MAX + gap);
    }
}

CASE(sizes_far_beyond_ram_give_enomem_and_cost_nothing)
{
    if (proc_field("/proc/sys/vm/overcommit_memory", "") == 1)
        case_skip("with vm.overcommit_memory=1 the kernel grants any size");
    size_t memory = proc_field("/proc/meminfo", "MemTotal:");
    memory += proc_field("/proc/meminfo", "SwapTotal:");
    free(malloc(1));
    size_t before = status_field("VmSize:");
    for (size_t size = 2 * memory; size < PTRDIFF_MAX; size *= 2)
        check_refused(size);
    CHECK(status_field("VmSize:") < before + 256 * MIB);
}

CASE(overflowing_products_give_enomem)
{
    static const size_t factors[][2] = {
        {SIZE_MAX, 2}, {2, SIZE_MAX / 2 + 9}, {4 * GIB, 4 * GIB}, {SIZE_MAX, SIZE_MAX}};
    for (size_t i = 0; i < COUNT(factors); i++) {
        CHECK_ENOMEM(calloc(hide_size(factors[i][0]), factors[i][1]));
        CHECK_ENOMEM(reallocarray(NULL, hide_size(factors[i][0]), factors[i][1]));
    }
}

CASE(an_impossible_alignment_gives_enomem)
{
    for (int shift = 48; shift < 64; shift++) {
        void *result;
        CHECK(posix_memalign(&result, (size_t)1 << shift, 1) == ENOMEM);
    }
}

CASE(a_failed_realloc_leaves_the_block)
{
    for (size_t size = 10; size < 20 * MIB; size *= 10) {
        void *object = memset(malloc(size), 9, size);
        CHECK_ENOMEM(realloc(hide_pointer(object), hide_size(SIZE_MAX)));
        CHECK_ENOMEM(realloc(hide_pointer(object), hide_size(PTRDIFF_MAX)));
        CHECK_ENOMEM(realloc(hide_pointer(object), (size_t)1 << 50));
        CHECK_ENOMEM(reallocarray(hide_pointer(object), hide_size(4 * GIB), 4 * GIB));
        CHECK(all_bytes_are(object, 9, size));
        free(object);
    }
}
