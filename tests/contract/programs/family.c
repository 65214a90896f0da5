// What the C library promises about each allocation function. glibc passes every case.
#include "cases.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Enough rounds to take a site from its one-time memory into a pool.
enum { ROUNDS = 200, MIN_ALIGNMENT = 16 };

static const size_t sizes[] = {1,    8,     16,    17,    100,   1000,  2048,  2049,   4096,
                               8193, 16384, 16385, 32767, 32768, 32769, 65536, 200001, MIB + 1};

static int rounds_for(size_t size)
{
    return size <= KIB ? ROUNDS : 12;
}

// Checks an object, fills all that it claims to hold, and frees it.
static void use(void *object, size_t size, size_t alignment)
{
    CHECK(object && (uintptr_t)object % alignment == 0 && (uintptr_t)object % MIN_ALIGNMENT == 0);
    CHECK(malloc_usable_size(object) >= size);
    memset(object, 0xa5, malloc_usable_size(object));
    free(object);
}

CASE(malloc_serves_every_size_aligned_to_16)
{
    for (size_t size = 1; size < 70 * KIB; size += 1 + size / 64)
        use(malloc(size), size, MIN_ALIGNMENT);
}

CASE(live_objects_never_overlap_even_in_their_slack)
{
    static void *objects[COUNT(sizes)][ROUNDS];
    for (size_t s = 0; s < COUNT(sizes); s++) {
        for (int i = 0; i < rounds_for(sizes[s]); i++) {
            CHECK((objects[s][i] = malloc(sizes[s])));
            memset(objects[s][i], i + (int)s, malloc_usable_size(objects[s][i]));
        }
    }
    for (size_t s = 0; s < COUNT(sizes); s++) {
        for (int i = 0; i < rounds_for(sizes[s]); i++) {
            CHECK(all_bytes_are(objects[s][i], i + (int)s, malloc_usable_size(objects[s][i])));
            free(objects[s][i]);
        }
    }
}

CASE(requests_for_zero_bytes_give_distinct_pointers)
{
    static void *objects[5 * ROUNDS];
    size_t zero = hide_size(0);
    for (size_t i = 0; i < COUNT(objects); i += 5) {
        objects[i] = malloc(zero);
        objects[i + 1] = calloc(zero, 8);
        objects[i + 2] = calloc(8, zero);
        objects[i + 3] = realloc(NULL, zero);
        objects[i + 4] = memalign(64, zero);
    }
    for (size_t i = 0; i < COUNT(objects); i++)
        for (size_t j = 0; j < i; j++)
            CHECK(objects[i] != objects[j]);
    for (size_t i = 0; i < COUNT(objects); i++)
        use(objects[i], 0, MIN_ALIGNMENT);
}

CASE(null_is_accepted_by_free_realloc_and_usable_size)
{
    free(NULL);
    CHECK(malloc_usable_size(NULL) == 0);
    use(realloc(NULL, 100), 100, MIN_ALIGNMENT);
    use(reallocarray(NULL, 10, 10), 100, MIN_ALIGNMENT);
}

CASE(realloc_to_zero_returns_null_and_is_no_error)
{
    for (size_t s = 0; s < COUNT(sizes); s++) {
        void *object = malloc(sizes[s]);
        errno = 0;
        CHECK(realloc(object, hide_size(0)) == NULL && errno == 0);
    }
}

CASE(calloc_clears_memory_that_was_used_before)
{
    for (size_t s = 0; s < COUNT(sizes); s++) {
        for (int i = 0; i < rounds_for(sizes[s]); i++) {
            void *object = calloc(1, sizes[s]);
            CHECK(object && all_bytes_are(object, 0, sizes[s]));
            use(object, sizes[s], MIN_ALIGNMENT);
        }
    }
}

CASE(realloc_keeps_contents_and_slack_between_any_two_sizes)
{
    for (size_t from = 0; from < COUNT(sizes); from++) {
        for (size_t to = 0; to < COUNT(sizes); to++) {
            int mark = (int)(from + to + 1);
            void *object = malloc(sizes[from]);
            size_t usable = malloc_usable_size(object);
            memset(object, mark, usable);
            object = realloc(hide_pointer(object), sizes[to]);
            CHECK(object && all_bytes_are(object, mark, usable < sizes[to] ? usable : sizes[to]));
            use(object, sizes[to], MIN_ALIGNMENT);
        }
    }
}

CASE(realloc_keeps_the_slack_of_a_buffer_that_grows_and_shrinks)
{
    for (int mark = 1; mark <= 6; mark++) {
        void *buffer = NULL;
        size_t filled = 0;
        while (filled < 4 * MIB) {
            buffer = realloc(hide_pointer(buffer), filled + filled / 4 + 1);
            CHECK(buffer && all_bytes_are(buffer, mark, filled));
            filled = malloc_usable_size(buffer);
            memset(buffer, mark, filled);
        }
        for (; filled > 0; filled /= 3) {
            buffer = realloc(hide_pointer(buffer), filled);
            CHECK(buffer && all_bytes_are(buffer, mark, filled));
        }
        free(buffer);
    }
}

CASE(reallocarray_multiplies)
{
    void *object = memset(malloc(30), 7, 30);
    object = reallocarray(object, 1000, 24);
    CHECK(object && all_bytes_are(object, 7, 30));
    use(object, 24000, MIN_ALIGNMENT);
}

CASE(every_power_of_two_alignment_is_honoured_with_odd_sizes)
{
    for (size_t alignment = sizeof(void *); alignment <= 64 * MIB; alignment *= 2) {
        for (size_t s = 0; s < COUNT(sizes) - 1; s += 2) {
            void *objects[3][3];
            for (size_t i = 0; i < COUNT(objects); i++) {
                CHECK(posix_memalign(&objects[i][0], alignment, sizes[s]) == 0);
                objects[i][1] = aligned_alloc(alignment, sizes[s]);
                objects[i][2] = memalign(alignment, sizes[s]);
            }
            for (size_t i = 0; i < 3 * COUNT(objects); i++)
                use(objects[i / 3][i % 3], sizes[s], alignment);
        }
    }
}

CASE(one_busy_site_may_mix_alignments)
{
    static void *objects[2000];
    for (size_t i = 0; i < COUNT(objects); i++)
        objects[i] = memalign((size_t)1 << i % 18, 80);
    for (size_t i = 0; i < COUNT(objects); i++)
        use(objects[i], 80, (size_t)1 << i % 18);
}

CASE(an_alignment_of_a_gigabyte_is_honoured)
{
    char *object = aligned_alloc(GIB, 12345);
    CHECK(object && (uintptr_t)object % GIB == 0);
    free(memset(object, 1, 12345));
}

CASE(aligned_objects_can_be_reallocated)
{
    for (size_t alignment = 32; alignment <= MIB; alignment *= 2) {
        void *object = memset(memalign(alignment, 777), 3, 777);
        object = realloc(hide_pointer(object), 3 * alignment + 777);
        CHECK(object && all_bytes_are(object, 3, 777));
        use(object, 3 * alignment + 777, MIN_ALIGNMENT);
    }
}

CASE(posix_memalign_rejects_a_bad_alignment_and_leaves_the_result)
{
    static const size_t bad[] = {0, 1, 2, 4, 12, 24, 4097, SIZE_MAX};
    for (size_t i = 0; i < COUNT(bad); i++) {
        void *result = &result;
        CHECK(posix_memalign(&result, bad[i], 100) == EINVAL && result == &result);
    }
}

CASE(memalign_rounds_an_odd_alignment_up)
{
    use(memalign(hide_size(0), 100), 100, MIN_ALIGNMENT);
    for (int i = 0; i < ROUNDS; i++)
        use(memalign(hide_size(96), 100), 100, 128);
    errno = 0;
    CHECK(memalign(hide_size(SIZE_MAX), 100) == NULL && errno == EINVAL);
}

CASE(valloc_and_pvalloc_give_pages)
{
    size_t page = (size_t)getpagesize();
    for (size_t s = 0; s < COUNT(sizes); s++) {
        use(valloc(sizes[s]), sizes[s], page);
        use(pvalloc(sizes[s]), (sizes[s] + page - 1) / page * page, page);
    }
    use(pvalloc(0), 0, page);
}

CASE(free_keeps_errno)
{
    static void *objects[ROUNDS];
    for (size_t s = 0; s < COUNT(sizes); s++) {
        for (int i = 0; i < rounds_for(sizes[s]); i++)
            objects[i] = memset(malloc(sizes[s]), 1, sizes[s]);
        errno = EDOM;
        for (int i = 0; i < rounds_for(sizes[s]); i++)
            free(objects[i]);
        CHECK(errno == EDOM);
    }
}

CASE(the_libc_aliases_share_the_heap)
{
    void *(*libc_malloc)(size_t) = dlsym(RTLD_DEFAULT, "__libc_malloc");
    void *(*libc_calloc)(size_t, size_t) = dlsym(RTLD_DEFAULT, "__libc_calloc");
    void *(*libc_realloc)(void *, size_t) = dlsym(RTLD_DEFAULT, "__libc_realloc");
    void *(*libc_memalign)(size_t, size_t) = dlsym(RTLD_DEFAULT, "__libc_memalign");
    void *(*libc_valloc)(size_t) = dlsym(RTLD_DEFAULT, "__libc_valloc");
    void *(*libc_pvalloc)(size_t) = dlsym(RTLD_DEFAULT, "__libc_pvalloc");
    void (*libc_free)(void *) = dlsym(RTLD_DEFAULT, "__libc_free");
    use(libc_malloc(100), 100, MIN_ALIGNMENT);
    use(libc_calloc(10, 10), 100, MIN_ALIGNMENT);
    use(libc_realloc(malloc(10), 100), 100, MIN_ALIGNMENT);
    use(libc_memalign(256, 100), 100, 256);
    use(libc_valloc(100), 100, 4096);
    use(libc_pvalloc(100), 4096, 4096);
    libc_free(malloc(100));
}

CASE(memory_from_inside_libc_can_be_grown_and_freed)
{
    char *text;
    CHECK(asprintf(&text, "%05000d", 0) == 5000);
    use(realloc(text, 9000), 9000, MIN_ALIGNMENT);
    use(strdup("text"), 5, MIN_ALIGNMENT);
    use(realpath("/", NULL), 2, MIN_ALIGNMENT);
}

CASE(mallinfo_follows_what_is_in_use)
{
    struct mallinfo2 before = mallinfo2();
    void *object = malloc(10 * MIB);
    struct mallinfo2 during = mallinfo2();
    struct mallinfo (*old_mallinfo)(void) = dlsym(RTLD_DEFAULT, "mallinfo");
    struct mallinfo old = old_mallinfo();
    free(object);
    struct mallinfo2 after = mallinfo2();
    CHECK(during.uordblks + during.hblkhd >= before.uordblks + before.hblkhd + 10 * MIB);
    CHECK(during.arena + during.hblkhd >= 10 * MIB);
    CHECK((size_t)old.uordblks + (size_t)old.hblkhd >= 10 * MIB);
    CHECK(after.uordblks + after.hblkhd < MIB);
}

CASE(mallopt_accepts_the_usual_settings)
{
    CHECK(mallopt(M_ARENA_MAX, 1) == 1);
    CHECK(mallopt(M_MMAP_THRESHOLD, 65536) == 1);
    CHECK(mallopt(M_TRIM_THRESHOLD, 65536) == 1);
    use(malloc(100000), 100000, MIN_ALIGNMENT);
}

CASE(malloc_info_rejects_unknown_options)
{
    CHECK(malloc_info(1, stdout) != 0);
}
