// An executable that replaces only some operators. The standard defines the others in terms of
// these. Its objects have a header, so that a pointer which takes the wrong way is a fault.
#include "cases.h"

#include <cstdlib>
#include <dlfcn.h>
#include <new>

using std::align_val_t;
using std::nothrow;

namespace
{
constexpr size_t HEADER = 256;
constexpr align_val_t ALIGN{HEADER};
int news, deletes;

void *create(size_t size)
{
    if (size > GIB)
        throw std::bad_alloc();
    news++;
    return static_cast<char *>(hide_pointer(aligned_alloc(HEADER, HEADER + size))) + HEADER;
}

void destroy(void *object)
{
    deletes++;
    free(static_cast<char *>(hide_pointer(object)) - HEADER);
}
} // namespace

#if defined(REPLACE_SINGLE)
OPAQUE void *operator new(size_t size)
{
    return create(size);
}

OPAQUE void operator delete(void *object) noexcept
{
    destroy(object);
}
#elif defined(REPLACE_ARRAY)
OPAQUE void *operator new[](size_t size)
{
    return create(size);
}

OPAQUE void operator delete[](void *object) noexcept
{
    destroy(object);
}
#else
OPAQUE void *operator new(size_t size, align_val_t /*alignment*/)
{
    return create(size);
}

OPAQUE void operator delete(void *object, align_val_t /*alignment*/) noexcept
{
    destroy(object);
}
#endif

CASE(use_every_form)
{
    operator delete(operator new(10));
    operator delete(operator new(10), 10);
    operator delete(operator new(10, nothrow), nothrow);
    operator delete[](operator new[](10));
    operator delete[](operator new[](10), 10);
    operator delete[](operator new[](10, nothrow), nothrow);
    operator delete(operator new(10, ALIGN), ALIGN);
    operator delete(operator new(10, ALIGN), 10, ALIGN);
    operator delete(operator new(10, ALIGN, nothrow), ALIGN, nothrow);
    operator delete[](operator new[](10, ALIGN), ALIGN);
    operator delete[](operator new[](10, ALIGN), 10, ALIGN);
    operator delete[](operator new[](10, ALIGN, nothrow), ALIGN, nothrow);
    report("news", news);
    report("deletes", deletes);

    size_t impossible = hide_size(size_t{1} << 60);
    CHECK(!operator new(impossible, nothrow) && !operator new[](impossible, nothrow));
    CHECK(!operator new(impossible, ALIGN, nothrow) && !operator new[](impossible, ALIGN, nothrow));
}

// Takes a plugin whose constructor waits for a thread.
CASE(use_nothrow_new_beside_the_loader)
{
    CHECK(dlopen(case_argument(0), RTLD_NOW));
    CHECK(!dlopen("/no/such/library.so", RTLD_NOW));
    operator delete[](operator new[](10, nothrow));
    CHECK(dlerror());
}
