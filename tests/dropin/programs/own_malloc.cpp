// An executable with a malloc of its own, as Firefox has. It leaves new and delete to others,
// who must then use that malloc, since the program frees with one what it got from the other.
#include "cases.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>

namespace
{
alignas(4096) char arena[16 * MIB];
std::atomic<size_t> used;
std::atomic<size_t> frees;

bool is_own(const void *object)
{
    return object >= arena && object < arena + sizeof arena;
}

void *take(size_t alignment, size_t size)
{
    size_t start = used.fetch_add(size + 2 * alignment);
    CHECK(start + size + 2 * alignment <= sizeof arena);
    return hide_pointer(arena + (start / alignment + 1) * alignment);
}
} // namespace

#ifndef WITHOUT_ALIGNED_ALLOC
extern "C" void *aligned_alloc(size_t alignment, size_t size) noexcept
{
    return take(alignment, size);
}
#endif

#ifndef WITHOUT_POSIX_MEMALIGN
extern "C" int posix_memalign(void **result, size_t alignment, size_t size) noexcept
{
    *result = take(alignment, size);
    return 0;
}
#endif

extern "C" void *malloc(size_t size) noexcept
{
    return take(16, size);
}

extern "C" void *calloc(size_t count, size_t size) noexcept
{
    return malloc(count * size);
}

extern "C" void *realloc(void *object, size_t size) noexcept
{
    CHECK(!object || is_own(object));
    return object ? memmove(malloc(size), object, size) : malloc(size);
}

extern "C" void free(void *object) noexcept
{
    CHECK(!object || is_own(object));
    frees += object != nullptr;
}

CASE(use_libc_and_threads)
{
    free(strdup("text"));
    run_in_thread([](void *) { return realloc(strdup("text"), 100); }, nullptr);
}

CASE(use_new_and_delete)
{
    constexpr std::align_val_t ALIGN{256};
    void *objects[] = {operator new(10), operator new[](10), operator new(10, std::nothrow),
                                                             operator new(10, ALIGN),
                                                             operator new[](10, ALIGN,
                                                                            std::nothrow)};
    for (void *object : objects)
        CHECK(is_own(object));
    size_t before = frees;
    operator delete(malloc(10));
    operator delete(malloc(10), 10);
    operator delete[](malloc(10));
    operator delete(take(256, 256), ALIGN);
    CHECK(frees == before + 4);
}

// glibc builds this one on realloc, so an allocator need not define it.
CASE(use_reallocarray)
{
    CHECK(is_own(reallocarray(malloc(10), 10, 10)));
}
