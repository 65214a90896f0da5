// Allocation tokens: calls that Clang 22 writes, and direct ones that one site makes.
#include "cases.h"

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>

extern "C" {
void *__alloc_token_malloc(size_t size, size_t token);
void *__alloc_token_calloc(size_t count, size_t size, size_t token);
void *__alloc_token_realloc(void *pointer, size_t size, size_t token);
void *__alloc_token_reallocarray(void *pointer, size_t count, size_t size, size_t token);
void *__alloc_token_aligned_alloc(size_t alignment, size_t size, size_t token);
void *__alloc_token_memalign(size_t alignment, size_t size, size_t token);
void *__alloc_token_valloc(size_t size, size_t token);
void *__alloc_token_pvalloc(size_t size, size_t token);
int __alloc_token_posix_memalign(void **result, size_t alignment, size_t size, size_t token);
void *__alloc_token__Znwm(size_t size, size_t token);
void *__alloc_token__Znam(size_t size, size_t token);
void *__alloc_token__ZnwmRKSt9nothrow_t(size_t size, const std::nothrow_t &, size_t token);
void *__alloc_token__ZnamRKSt9nothrow_t(size_t size, const std::nothrow_t &, size_t token);
void *__alloc_token__ZnwmSt11align_val_t(size_t size, size_t alignment, size_t token);
void *__alloc_token__ZnamSt11align_val_t(size_t size, size_t alignment, size_t token);
void *__alloc_token__ZnwmSt11align_val_tRKSt9nothrow_t(size_t size, size_t alignment,
                                                       const std::nothrow_t &, size_t token);
void *__alloc_token__ZnamSt11align_val_tRKSt9nothrow_t(size_t size, size_t alignment,
                                                       const std::nothrow_t &, size_t token);
}

namespace
{

constexpr int forms = 17, rounds = 300;
constexpr size_t size = 256;

void *by_form(int form, size_t token)
{
    void *result = nullptr;
    // clang-format off
    switch (form) {
    case 0: return __alloc_token_malloc(size, token);
    case 1: return __alloc_token_calloc(2, size / 2, token);
    case 2: return __alloc_token_realloc(nullptr, size, token);
    case 3: return __alloc_token_reallocarray(nullptr, 2, size / 2, token);
    case 4: return __alloc_token__Znwm(size, token);
    case 5: return __alloc_token__Znam(size, token);
    case 6: return __alloc_token__ZnwmRKSt9nothrow_t(size, std::nothrow, token);
    case 7: return __alloc_token__ZnamRKSt9nothrow_t(size, std::nothrow, token);
    case 8: return __alloc_token_aligned_alloc(size, size, token);
    case 9: return __alloc_token_memalign(size, size, token);
    case 10: return __alloc_token_posix_memalign(&result, size, size, token) ? nullptr : result;
    case 11: return __alloc_token__ZnwmSt11align_val_t(size, size, token);
    case 12: return __alloc_token__ZnamSt11align_val_t(size, size, token);
    case 13: return __alloc_token__ZnwmSt11align_val_tRKSt9nothrow_t(size, size, std::nothrow, token);
    case 14: return __alloc_token__ZnamSt11align_val_tRKSt9nothrow_t(size, size, std::nothrow, token);
    case 15: return __alloc_token_valloc(size, token);
    default: return __alloc_token_pvalloc(size, token);
    }
    // clang-format on
}

// Whether two tokens ever got one address from the same call.
OPAQUE bool ever_share(int form, size_t first, size_t second)
{
    const size_t alignment = form >= 15 ? 4096 : form >= 8 ? size : 16;
    uintptr_t seen[2][rounds];
    for (size_t turn = 0; turn < hide_size(2 * rounds); turn++) {
        void *object = by_form(form, turn % 2 ? first : second);
        seen[turn % 2][turn / 2] = reinterpret_cast<uintptr_t>(object);
        CHECK(object && seen[turn % 2][turn / 2] % alignment == 0);
        CHECK(form != 1 || all_bytes_are(object, 0, size));
        std::memset(object, 1, size);
        std::free(hide_pointer(object));
    }
    for (uintptr_t one : seen[0])
        for (uintptr_t other : seen[1])
            if (one == other)
                return true;
    return false;
}

} // namespace

CASE(tokens_split_one_site)
{
    for (int form = 0; form < forms; form++) {
        CHECK(!ever_share(form, 1, 2) && !ever_share(form, 0, 3));
        CHECK(!ever_share(form, 4, 4 | size_t{1} << 63) && !ever_share(form, SIZE_MAX, 5));
    }
}

CASE(one_token_reuses_its_memory)
{
    for (int form = 0; form < forms; form++)
        CHECK(ever_share(form, 7, 7) && ever_share(form, 0, 0));
}

CASE(one_token_does_not_join_two_sites)
{
    void *last = nullptr;
    for (size_t round = hide_size(rounds); round > 0; round--) {
        void *first = __alloc_token_malloc(size, 9);
        CHECK(first != last);
        std::free(hide_pointer(first));
        last = __alloc_token_malloc(size, 9);
        CHECK(first != last);
        std::free(hide_pointer(last));
    }
}

CASE(failures_are_those_of_the_plain_functions)
{
    const size_t huge = hide_size(SIZE_MAX - 100);
    void *object = __alloc_token_malloc(8, 1);
    errno = 0;
    CHECK(!__alloc_token_malloc(huge, 1) && errno == ENOMEM && !__alloc_token_calloc(huge, 4, 1));
    CHECK(!__alloc_token_realloc(object, huge, 1) && !__alloc_token_pvalloc(huge, 1));
    CHECK(!__alloc_token_reallocarray(object, huge, 4, 1));
    CHECK(__alloc_token_posix_memalign(&object, 24, 8, 1) == EINVAL);
    CHECK(!__alloc_token__ZnwmRKSt9nothrow_t(huge, std::nothrow, 1));
    std::free(object);
    try {
        __alloc_token__Znwm(huge, 1);
    } catch (const std::bad_alloc &) {
        return;
    }
    CHECK(!"operator new throws");
}
