// A C++ library for a C host: libstdc++ arrives only with it, and not in the global scope.
#include <cstddef>
#include <new>

namespace
{
volatile std::size_t impossible = std::size_t{1} << 60;
int handler_calls;
} // namespace

// Returns how often the new-handler ran before std::bad_alloc was thrown, or -1.
extern "C" int plugin_fail_new()
{
    handler_calls = 0;
    std::set_new_handler([] {
        if (++handler_calls == 3)
            std::set_new_handler(nullptr);
    });
    try {
        operator delete(operator new(impossible));
    } catch (const std::bad_alloc &) {
        return handler_calls;
    }
    return -1;
}

extern "C" bool plugin_fail_nothrow_new()
{
    std::set_new_handler([] { throw std::bad_alloc(); });
    return operator new(impossible, std::nothrow) == nullptr;
}
