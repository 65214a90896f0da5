/* One way of making objects with vtables for each argument. */
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <vector>

namespace
{

constexpr int rounds = 3000;
void *volatile escaped;

struct Animal {
    virtual ~Animal() = default;
    virtual long legs() = 0;
};

template <int count> struct Legged : Animal {
    long age = count;
    long legs() override
    {
        return count;
    }
};

struct Centipede : Animal {
    long feet[100] = {};
    long legs() override
    {
        return feet[0];
    }
};

/* Clang makes one call of these. */
[[gnu::noinline]] std::unique_ptr<Animal> breed(int kind)
{
    switch (kind) {
    case 0:
        return std::make_unique<Legged<2>>();
    case 1:
        return std::make_unique<Legged<4>>();
    default:
        return std::make_unique<Legged<6>>();
    }
}

[[gnu::noinline]] void factory()
{
    for (volatile int i = 0; i < rounds; i = i + 1)
        escaped = breed(i % 3).get();
}

/* One call on purpose, and the objects are never freed. */
[[gnu::noinline]] void kept()
{
    for (volatile int i = 0; i < rounds; i = i + 1) {
        void *memory = malloc(sizeof(Legged<2>));
        escaped = i % 2 ? static_cast<Animal *>(new (memory) Legged<2>) : new (memory) Legged<4>;
    }
}

/* One call too, but a pool has one size class. */
[[gnu::noinline]] void unequal()
{
    for (volatile int i = 0; i < rounds; i = i + 1) {
        volatile size_t size = i % 2 ? sizeof(Legged<2>) : sizeof(Centipede);
        void *memory = malloc(size);
        escaped = i % 2 ? static_cast<Animal *>(new (memory) Legged<2>) : new (memory) Centipede;
    }
}

/* Every object is a Branch, but is seen as a Node while its child is made, and when it is freed. */
struct Node {
    explicit Node(int depth);
    virtual ~Node() = default;
    std::unique_ptr<Node> child;
};

struct Named {
    virtual ~Named() = default;
};

struct Branch : Node, Named {
    using Node::Node;
};

[[gnu::noinline]] void grow(int depth)
{
    escaped = new Branch(depth);
}

Node::Node(int depth)
{
    if (depth > 0) {
        grow(depth - 1);
        child.reset(static_cast<Branch *>(escaped));
    }
}

[[gnu::noinline]] void trees()
{
    std::vector<std::unique_ptr<Node>> forest(rounds);
    for (auto &tree : forest) {
        grow(2);
        tree.reset(static_cast<Branch *>(escaped));
    }
}

} // namespace

int main(int count, char **words)
{
    const struct {
        const char *name;
        void (*action)();
    } actions[] = {{"factory", factory}, {"kept", kept}, {"unequal", unequal}, {"trees", trees}};
    for (int at = 1; at < count; at++)
        for (const auto &action : actions)
            if (strcmp(words[at], action.name) == 0)
                action.action();
}
