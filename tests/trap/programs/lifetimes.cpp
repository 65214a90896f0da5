// Lifetime bugs as C++ programs have them, behind many frames of the standard library.
#include <cstdio>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <pthread.h>
#include <string>
#include <thread>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual int sides() const
    {
        return 4;
    }
};

using Shelf = std::list<std::vector<std::shared_ptr<std::vector<std::string>>>>;

static void nested()
{
    std::map<std::string, std::map<int, std::map<long, Shelf>>> library;
    auto &row = library["fiction"][1][2].emplace_back();
    row.push_back(std::make_shared<std::vector<std::string>>(1, std::string(80, 'x'))); // shelve
    const char *title = row[0]->at(0).c_str();
    library.clear();  // clear
    std::puts(title); // print
}

static void long_after()
{
    auto *shape = new Shape;                                         // create
    std::function<int()> count = [shape] { return shape->sides(); }; // call
    delete shape;                                                    // destroy
    for (int i = 0; i < 50000; i++)
        std::make_unique<int>(i).reset();
    std::printf("%d\n", count());
}

static void across_threads()
{
    auto owner = std::make_unique<Shape>();
    const Shape *shape = owner.get();
    std::thread([&owner] {
        pthread_setname_np(pthread_self(), "reaper");
        owner.reset(); // reap
    }).join();
    std::printf("%d\n", shape->sides());
}

int main(int count, char **arguments)
{
    std::map<std::string, void (*)()> bugs{
        {"nested", nested}, {"long_after", long_after}, {"across_threads", across_threads}};
    bugs.at(arguments[count - 1])();
}
