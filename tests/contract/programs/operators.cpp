// Every C++17 operator new and delete. libstdc++ on glibc passes every case.
#include "cases.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <sys/resource.h>

namespace
{
using std::align_val_t;
using std::nothrow;
using std::size_t;

constexpr size_t ALIGNMENT = 256;
constexpr align_val_t ALIGN{ALIGNMENT};
constexpr size_t IMPOSSIBLE = size_t{1} << 60;

struct Form {
    void *(*create)(size_t);
    void (*destroy)(void *, size_t);
    size_t alignment;
    bool throws;
};

#define NEW(...) [](size_t n) { return operator __VA_ARGS__; }
#define DELETE(...) [](void *p, [[maybe_unused]] size_t n) { operator __VA_ARGS__; }

// All eight forms of new, and all twelve of delete.
constexpr Form FORMS[] = {
    {NEW(new (n)), DELETE(delete (p)), 16, true},
    {NEW(new (n)), DELETE(delete (p, n)), 16, true},
    {NEW(new (n, nothrow)), DELETE(delete (p, nothrow)), 16, false},
    {NEW(new[](n)), DELETE(delete[] (p)), 16, true},
    {NEW(new[](n)), DELETE(delete[] (p, n)), 16, true},
    {NEW(new[](n, nothrow)), DELETE(delete[] (p, nothrow)), 16, false},
    {NEW(new (n, ALIGN)), DELETE(delete (p, ALIGN)), ALIGNMENT, true},
    {NEW(new (n, ALIGN)), DELETE(delete (p, n, ALIGN)), ALIGNMENT, true},
    {NEW(new (n, ALIGN, nothrow)), DELETE(delete (p, ALIGN, nothrow)), ALIGNMENT, false},
    {NEW(new[](n, ALIGN)), DELETE(delete[] (p, ALIGN)), ALIGNMENT, true},
    {NEW(new[](n, ALIGN)), DELETE(delete[] (p, n, ALIGN)), ALIGNMENT, true},
    {NEW(new[](n, ALIGN, nothrow)), DELETE(delete[] (p, ALIGN, nothrow)), ALIGNMENT, false},
};

int handler_calls;

void check_fails(const Form &form)
{
    try {
        CHECK(form.create(IMPOSSIBLE) == nullptr && !form.throws);
    } catch (const std::bad_alloc &) {
        CHECK(form.throws);
    }
}

size_t bytes_in_use()
{
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}
} // namespace

CASE(every_new_gives_aligned_memory_of_any_size)
{
    for (const Form &form : FORMS) {
        for (size_t size = 0; size < 200 * KIB; size += 1 + size / 4) {
            void *first = form.create(size);
            void *second = form.create(size);
            CHECK(first && second && first != second);
            CHECK(reinterpret_cast<uintptr_t>(first) % form.alignment == 0);
            CHECK(reinterpret_cast<uintptr_t>(second) % form.alignment == 0);
            CHECK(malloc_usable_size(first) >= size);
            form.destroy(std::memset(first, 1, size), size);
            form.destroy(second, size);
        }
    }
}

CASE(every_delete_frees_and_accepts_null)
{
    for (const Form &form : FORMS) {
        void *object = form.create(4 * MIB);
        CHECK(bytes_in_use() >= 4 * MIB);
        form.destroy(object, 4 * MIB);
        CHECK(bytes_in_use() < MIB);
        form.destroy(nullptr, 8);
    }
}

CASE(sized_delete_tolerates_the_wrong_size)
{
    for (const Form &form : FORMS) {
        for (int round = 0; round < 100; round++) {
            form.destroy(form.create(200), 8);
            form.destroy(form.create(200), MIB);
            form.destroy(form.create(100 * KIB), 8);
        }
    }
    CHECK(bytes_in_use() < MIB);
}

CASE(new_and_malloc_may_be_mismatched)
{
    for (const Form &form : FORMS) {
        std::free(form.create(100));
        form.destroy(std::aligned_alloc(ALIGNMENT, ALIGNMENT), ALIGNMENT);
    }
}

CASE(a_failed_new_throws_bad_alloc_or_returns_null)
{
    for (const Form &form : FORMS)
        check_fails(form);
}

CASE(a_failed_new_calls_the_handler_until_it_is_removed)
{
    for (const Form &form : FORMS) {
        handler_calls = 0;
        std::set_new_handler([] {
            if (++handler_calls == 3)
                std::set_new_handler(nullptr);
        });
        check_fails(form);
        CHECK(handler_calls == 3);
    }
}

CASE(an_exception_from_the_handler_leaves_new_but_not_nothrow_new)
{
    std::set_new_handler([] { throw std::bad_array_new_length(); });
    for (const Form &form : FORMS) {
        try {
            CHECK(form.create(IMPOSSIBLE) == nullptr && !form.throws);
        } catch (const std::bad_array_new_length &) {
            CHECK(form.throws);
        }
    }
}

CASE(new_succeeds_once_the_handler_has_made_room)
{
    static rlimit original;
    CHECK(getrlimit(RLIMIT_AS, &original) == 0);
    std::set_new_handler([] {
        handler_calls++;
        CHECK(setrlimit(RLIMIT_AS, &original) == 0);
    });
    for (const Form &form : FORMS) {
        rlimit tight = {status_field("VmSize:") + 16 * MIB, original.rlim_max};
        CHECK(setrlimit(RLIMIT_AS, &tight) == 0);
        handler_calls = 0;
        CHECK(form.create(GIB) && handler_calls == 1);
    }
}
