// Makes virtual calls through pointers to deleted Circles while Squares, of the same size and from
// the same operator new, come and go. Prints what the calls found.
#include <cstdio>
#include <cstring>

#include "shape.h"

namespace
{

struct Figure {
    OUT_OF_LINE static void *operator new(size_t size)
    {
        return checked(malloc(size));
    }

    static void operator delete(void *object)
    {
        free(object);
    }

    virtual int corners() const = 0;

    long extent[5] = {};
};

struct Circle final : Figure {
    int corners() const override
    {
        return 0;
    }
};

struct Square final : Figure {
    int corners() const override
    {
        return 4;
    }
};

constexpr int COUNT = 2000;
Figure *volatile circles[COUNT], *volatile squares[COUNT];
int own_class, other_class, zeroed, garbage;

OUT_OF_LINE const void *vtable_of(const Figure *figure)
{
    const void *vtable;
    std::memcpy(&vtable, static_cast<const void *>(figure), sizeof vtable);
    return vtable;
}

// A pointer that is not one of the two vtables is counted and not followed.
void call(const Figure *stale)
{
    static const Circle circle{};
    static const Square square{};
    const void *vtable = vtable_of(stale);
    if (vtable == vtable_of(&circle) || vtable == vtable_of(&square))
        ++(stale->corners() == 0 ? own_class : other_class);
    else
        ++(vtable ? garbage : zeroed);
}

} // namespace

int main()
{
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    for (int round = 0; round < 4; round++) {
        for (auto &circle : circles)
            circle = new Circle;
        for (auto &circle : circles)
            delete static_cast<Circle *>(circle);
        for (auto &square : squares)
            square = new Square;
        if (round == 1)
            std::puts("warm");
        for (int i = 0; round > 0 && i < COUNT; i++)
            call(circles[i]);
        for (auto &square : squares)
            delete static_cast<Square *>(square);
    }
    std::printf("calls own_class=%d other_class=%d zeroed=%d garbage=%d\n", own_class, other_class,
                zeroed, garbage);
}
