// C++ under -fcling=nullify.
#include "cases.h"
#include "outside.h"

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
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

CASE(a_structure_of_one_pointer)
{
    Owner<Shape> first{new Shape}, second{};
    copy_owner(*static_cast<Owner<Shape> *>(hide_pointer(&second)),
               *static_cast<Owner<Shape> *>(hide_pointer(&first)));
    delete first.pointer;
    CHECK(is_invalidated(&second));
}

CASE(captured_by_a_callback_in_a_vector_that_grew)
{
    std::vector<std::function<const void *()>> callbacks;
    auto *shape = static_cast<Shape *>(hide_pointer(new Shape));
    for (int count = 0; count < 100; count++)
        // NOLINTNEXTLINE(performance-inefficient-vector-operation): it is meant to grow
        callbacks.emplace_back([shape] { return shape; });
    callbacks[1] = callbacks[0];
    delete shape;
    for (const auto &callback : callbacks)
        CHECK(reinterpret_cast<intptr_t>(callback()) < 0);
}

CASE(a_view_of_a_temporary_string)
{
#if defined(__aarch64__) && !defined(__OPTIMIZE__)
    case_skip("not on aarch64: a small structure is returned as numbers");
#endif
    std::string_view view;
    hide_pointer(&view);
    view = std::string(hide_size(100), 'x'); // NOLINT(bugprone-dangling-handle)
    hide_pointer(&view);
    CHECK(reinterpret_cast<intptr_t>(view.data()) < 0);
}
