// Every form of operator new. Linked with -static-libstdc++, these are wrappers around malloc
// inside the program; otherwise they are the library's.
#include <new>

#include "shape.h"

namespace
{

constexpr std::align_val_t cache_line{64};

void delete_object(void *object)
{
    ::operator delete(object);
}

void delete_array(void *object)
{
    delete[] static_cast<char *>(object);
}

void delete_aligned(void *object)
{
    ::operator delete(object, cache_line);
}

} // namespace

SHAPE(new_object, ::operator new(size), delete_object);
SHAPE(new_array, new char[size], delete_array);
SHAPE(new_nothrow, new(std::nothrow) char[size], delete_array);
SHAPE(new_aligned, ::operator new(size, cache_line), delete_aligned);
