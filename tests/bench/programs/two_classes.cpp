// Frees objects of two classes and plain buffers, and prints the counts that an observer must find.
#include <cstdint>
#include <cstdio>

namespace
{

struct Shape {
    long size = 0;
    virtual int corners() = 0;
};
struct Circle final : Shape {
    int corners() override
    {
        return 0;
    }
};
struct Square final : Shape {
    int corners() override
    {
        return 4;
    }
};

enum Kind { BUFFER, CIRCLE, SQUARE };
enum { ROUNDS = 1000 };

struct {
    uintptr_t address;
    Kind kind;
} freed[ROUNDS];

template <class T> uintptr_t make_and_delete()
{
    T *volatile object = new T();
    const auto address = reinterpret_cast<uintptr_t>(object);
    delete object;
    return address;
}

struct Buffer {
    char bytes[sizeof(Circle)];
};

} // namespace

int main()
{
    int objects = 0, reuses = 0, changes = 0;
    for (int i = 0; i < ROUNDS; i++) {
        const auto kind = static_cast<Kind>(i / 2 % 3);
        freed[i] = {kind == CIRCLE   ? make_and_delete<Circle>()
                    : kind == SQUARE ? make_and_delete<Square>()
                                     : make_and_delete<Buffer>(),
                    kind};
        int last = i - 1;
        while (last >= 0 && freed[last].address != freed[i].address)
            last--;
        const bool is_reuse = last >= 0 && freed[last].kind != BUFFER;
        objects += kind != BUFFER;
        reuses += is_reuse;
        changes += is_reuse && freed[last].kind != kind;
    }
    printf("objects %d\nreuses %d\nchanges %d\n", objects, reuses, changes);
}
