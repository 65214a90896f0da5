// C++ under -fcling=nullify.
#include "cases.h"
#include "outside.h"

#include <atomic>
#include <memory>
#include <string>
#include <vector>

namespace
{

struct Shape {
    virtual ~Shape() = default;
};

struct alignas(256) Wide {
    char bytes[256];
};

template <typename Type> struct Owner {
    Type *pointer;
};

OPAQUE void copy_owner(Owner<Shape> &to, const Owner<Shape> &from)
{
    to = from;
}

} // namespace

CASE(every_form_of_delete)
{
    Shape *shape = new Shape;
    int *numbers = new int[10];
    Wide *wide = new Wide;
    hide_pointer(&shape), hide_pointer(&numbers), hide_pointer(&wide);
    delete shape;
    delete[] numbers;
    delete wide;
    CHECK(is_invalidated(&shape) && is_invalidated(&numbers) && is_invalidated(&wide));
}

CASE(an_iterator_after_its_vector_grew)
{
    std::vector<long> numbers{1, 2, 3};
    auto second = numbers.begin() + 1;
    hide_pointer(&second);
    for (long number = 4; number <= 1000; number++)
        numbers.push_back(number);
    CHECK(is_invalidated(&second) && numbers[1] == 2 && numbers.back() == 1000);
}

CASE(an_observer_of_a_unique_pointer)
{
    auto owner = std::make_unique<Shape>();
    std::atomic<Shape *> stored{nullptr}, exchanged{nullptr};
    stored = owner.get();
    exchanged.exchange(owner.get());
    owner.reset();
    CHECK(is_invalidated(&stored) && is_invalidated(&exchanged));
}

CASE(a_string_that_the_standard_library_reallocates)
{
    std::string text(100, 'x');
    const char *characters = text.c_str();
    hide_pointer(&characters);
    text.append(text).append(10000, 'y');
    CHECK(is_invalidated(&characters) && text[199] == 'x' && text[200] == 'y');
}

CASE(a_structure_of_one_pointer_copied_by_optimised_code)
{
#ifndef __OPTIMIZE__
    case_skip("without optimisation the copy is a memcpy");
#endif
    Owner<Shape> first{new Shape}, second{};
    copy_owner(*static_cast<Owner<Shape> *>(hide_pointer(&second)),
               *static_cast<Owner<Shape> *>(hide_pointer(&first)));
    delete first.pointer;
    CHECK(is_invalidated(&second));
}
