// For Clang 22's -fsanitize=alloc-token. With OWN_NEW the program replaces operator new.
#include <cstdio>
#include <cstdlib>
#include <new>

struct Numbers {
    long values[8];
};

struct alignas(64) Pointers {
    void *values[8];
};

static int own_calls;

#ifdef OWN_NEW
__attribute__((noinline)) void *operator new(size_t size)
{
    own_calls++;
    return static_cast<char *>(std::malloc(size + 16)) + 16;
}

__attribute__((noinline)) void operator delete(void *pointer) noexcept
{
    std::free(static_cast<char *>(pointer) - 16);
}
#endif

template <typename Type> void use()
{
    Type *volatile one = new Type();
    Type *volatile many = new (std::nothrow) Type[3];
    Type *volatile plain = static_cast<Type *>(std::malloc(sizeof(Type)));
    delete one;
    delete[] many;
    std::free(plain);
}

int main()
{
    for (int round = 0; round < 100; round++) {
        use<Numbers>();
        use<Pointers>();
    }
    std::printf("%d\n", own_calls);
}
