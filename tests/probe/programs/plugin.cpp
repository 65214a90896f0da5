// A C++ library for a C host. Its constructor and destructor allocate under the loader's lock.
#include "probed.h"

#include <unwind.h>

#include <new>

namespace
{
struct Busy {
    static void allocate()
    {
        for (int n = 0; n < ROUNDS; n++)
            operator delete(operator new(OBJECT_SIZE));
    }
    Busy() noexcept
    {
        allocate();
    }
    ~Busy()
    {
        allocate();
    }
} busy;

OPAQUE void allocate_then_throw(size_t *count)
{
    void *return_address = *RETURN_SLOT;
    operator delete(operator new(OBJECT_SIZE));
    *count += *RETURN_SLOT != return_address;
    throw 42;
}

// No probe goes right below a frame that catches.
OPAQUE void pass_on(size_t *count)
{
    allocate_then_throw(count);
    *count = 0;
}
} // namespace

extern "C" void *plugin_unwinder()
{
    return reinterpret_cast<void *>(_Unwind_RaiseException);
}

extern "C" bool plugin_throw_and_catch(size_t *count)
{
    try {
        pass_on(count);
    } catch (int value) {
        return value == 42;
    }
    return false;
}
