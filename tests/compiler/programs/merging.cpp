// Ways of making two types of one size that an optimiser may give one site. Prints the name of each
// in which they shared an address. Linked with merging_helpers.c.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#define OUT_OF_LINE __attribute__((noinline))

struct Slice {
    void *start;
    size_t size;
};

extern "C" {
void *checked_malloc(size_t size);
Slice slice_new(size_t size);
extern void *(*allocator_hook)(size_t size);
}

namespace
{

enum { SIZE = 48, ROUNDS = 2000 };

struct Shape {
    virtual ~Shape() = default;
};
struct Circle : Shape {
    long radius = 1;
};
struct Label : Shape {
    const char *text = "x";
};

OUT_OF_LINE std::unique_ptr<Shape> shape_of(int type)
{
    if (type)
        return std::make_unique<Circle>();
    return std::make_unique<Label>();
}

void *factory(int type)
{
    return shape_of(type).release();
}

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-branch-clone)

// Each branch has a call of its own in the source: alone, before other work, or after it.
volatile int first_count, second_count;
#define BRANCHES(name, allocation)                                                                 \
    void *name##_alone(int type)                                                                   \
    {                                                                                              \
        void *volatile object = type ? (allocation) : (allocation);                                \
        return object;                                                                             \
    }                                                                                              \
    void *name##_first(int type)                                                                   \
    {                                                                                              \
        void *object;                                                                              \
        if (type)                                                                                  \
            object = (allocation), first_count = 1;                                                \
        else                                                                                       \
            object = (allocation), second_count = second_count + 1;                                \
        return object;                                                                             \
    }                                                                                              \
    void *name##_last(int type)                                                                    \
    {                                                                                              \
        void *volatile object;                                                                     \
        if (type)                                                                                  \
            first_count = 1, object = (allocation);                                                \
        else                                                                                       \
            second_count = second_count + 1, object = (allocation);                                \
        return object;                                                                             \
    }

// Two functions with the same code, which one call reaches through a table.
#define CONSTRUCTORS(name, result, allocation, member)                                             \
    result name##_0()                                                                              \
    {                                                                                              \
        return allocation;                                                                         \
    }                                                                                              \
    result name##_1()                                                                              \
    {                                                                                              \
        return allocation;                                                                         \
    }                                                                                              \
    void *name##_table(int type)                                                                   \
    {                                                                                              \
        static result (*volatile const table[])() = {name##_0, name##_1};                          \
        void *volatile object = table[type]() member;                                              \
        return object;                                                                             \
    }

#define WAYS(X)                                                                                    \
    X(malloc, malloc(SIZE))                                                                        \
    X(calloc, calloc(1, SIZE))                                                                     \
    X(cleared, memset(malloc(SIZE), 0, SIZE))                                                      \
    X(realloc, realloc(nullptr, SIZE))                                                             \
    X(strndup, strndup("a name", SIZE))                                                            \
    X(operator_new, operator new(SIZE))                                                            \
    X(wrapper, checked_malloc(SIZE))                                                               \
    X(cleared_wrapper, memset(checked_malloc(SIZE), 0, SIZE))                                      \
    X(hook, allocator_hook(SIZE))

#define DEFINE(name, allocation) BRANCHES(name, allocation) CONSTRUCTORS(name, void *, allocation, )
WAYS(DEFINE)
CONSTRUCTORS(slice, Slice, slice_new(SIZE), .start)

// NOLINTEND(bugprone-macro-parentheses,bugprone-branch-clone)

void check(const char *name, void *(*volatile make)(int))
{
    uintptr_t last[2] = {};
    bool shared = false;
    for (volatile int i = 0; i < ROUNDS; i = i + 1) {
        void *object = make(i % 2);
        last[i % 2] = reinterpret_cast<uintptr_t>(object);
        shared |= last[0] == last[1];
        free(object);
    }
    if (shared)
        puts(name);
}

} // namespace

int main()
{
#define CHECK(function) check(#function, function);
#define CHECK_WAY(name, allocation)                                                                \
    CHECK(name##_alone) CHECK(name##_first) CHECK(name##_last) CHECK(name##_table)
    CHECK(factory)
    CHECK(slice_table)
    WAYS(CHECK_WAY)
}
