// Two callers of each form. Were a form keyed on anything but its own caller, the second's objects
// would land on the first's.
#include "cases.h"

#include <cstdlib>
#include <new>

using std::align_val_t;
using std::nothrow;

#define COUNT_OVERLAPS(...)                                                                        \
    count_overlaps([](void **object) { *object = operator __VA_ARGS__; },                          \
                   [](void **object) { *object = hide_pointer(operator __VA_ARGS__); })

static size_t count_overlaps(void (*first)(void **), void (*second)(void **))
{
    void *dead[200];
    size_t overlaps = 0;
    for (void *&object : dead)
        first(&object);
    void (*volatile release)(void *) = std::free;
    for (void *object : dead)
        release(object);
    for (size_t i = 0; i < COUNT(dead); i++) {
        void *object;
        second(&object);
        for (void *other : dead)
            overlaps += object == other;
    }
    return overlaps;
}

CASE(count_overlaps_between_callers)
{
    report("single", COUNT_OVERLAPS(new (256)));
    report("array", COUNT_OVERLAPS(new[](256)));
    report("single_nothrow", COUNT_OVERLAPS(new (256, nothrow)));
    report("array_nothrow", COUNT_OVERLAPS(new[](256, nothrow)));
    report("aligned", COUNT_OVERLAPS(new (256, align_val_t{32})));
    report("aligned_array", COUNT_OVERLAPS(new[](256, align_val_t{32})));
    report("aligned_nothrow", COUNT_OVERLAPS(new (256, align_val_t{32}, nothrow)));
    report("aligned_array_nothrow", COUNT_OVERLAPS(new[](256, align_val_t{32}, nothrow)));
}
