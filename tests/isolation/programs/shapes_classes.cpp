// The allocation interfaces of C++ programs.
#include <memory>

#include "shape.h"

namespace
{

void delete_object(void *object)
{
    ::operator delete(object);
}

struct Resource {
    virtual void *allocate(size_t size) = 0;
};

struct HeapResource final : Resource {
    void *allocate(size_t size) override
    {
        return checked(::operator new(size, std::nothrow));
    }
} heap_resource;

Resource *volatile resource = &heap_resource;

// A base class from which a whole hierarchy inherits its operator new.
struct Collected {
    OUT_OF_LINE static void *operator new(size_t size)
    {
        return checked(malloc(size));
    }

    static void operator delete(void *object)
    {
        free(object);
    }
};

struct Guard {
    ~Guard()
    {
        KEEP(this);
    }
};

OUT_OF_LINE void *with_cleanup(size_t size)
{
    Guard guard;
    try {
        return ::operator new(size);
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
}

struct Release {
    void operator()(void *object) const
    {
        delete_object(object);
    }
};

// A class with a destructor is returned in the caller's memory, never in a register.
OUT_OF_LINE std::unique_ptr<void, Release> owned(size_t size)
{
    return std::unique_ptr<void, Release>(::operator new(size));
}

struct Buffer {
    OUT_OF_LINE explicit Buffer(size_t size) : data(::operator new(size))
    {
        CLEAR_RESULT_REGISTERS();
    }

    void *data;
};

using Bytes = std::allocator<char>;
Bytes bytes;

} // namespace

SHAPE(std_allocator, std::allocator_traits<Bytes>::allocate(bytes, size), delete_object);
SHAPE(virtual_allocator, resource->allocate(size), delete_object);
SHAPE(class_operator_new, Collected::operator new(size), Collected::operator delete);
SHAPE(try_block, with_cleanup(size), delete_object);
SHAPE(unique_ptr, owned(size).release(), delete_object);
SHAPE(member_buffer, Buffer(size).data, delete_object);
