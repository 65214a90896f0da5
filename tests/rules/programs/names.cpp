// As places.c, with the names of C++. Each function makes a different power of two of objects.
#include <cstdlib>
#include <string>

#define APART __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

static void *volatile last;
static volatile int one = 1;

namespace shop
{
struct Cart {
    APART Cart()
    {
        last = malloc(8);
    }
    APART void add(int count)
    {
        last = malloc(count);
    }
    APART void add(const char *name) const
    {
        last = malloc(*name);
    }
    APART void operator()()
    {
        last = malloc(16);
    }
    INLINE void pay()
    {
        last = malloc(24);
    }
    APART std::string label()
    {
        last = malloc(32);
        return {};
    }
};

template <class Item> APART void make()
{
    last = malloc(sizeof(Item)); // at:template
}

template <class Item> struct Shelf {
    static INLINE void fill()
    {
        last = malloc(2 * sizeof(Item));
    }
};
} // namespace shop

namespace
{
INLINE void pay()
{
    last = malloc(40);
}
} // namespace

#define TIMES(count) for (int i = 0; i < (count) * one; i++)

int main()
{
    shop::Cart cart;
    TIMES(2) cart.add(i + 1);
    TIMES(4) cart.add(one ? "a" : "b");
    TIMES(8) cart();
    TIMES(16) cart.pay();
    TIMES(32) cart.label();
    TIMES(64) shop::make<int>();
    TIMES(128) shop::make<double>();
    TIMES(256) shop::Shelf<long>::fill();
    TIMES(512) pay();
}
