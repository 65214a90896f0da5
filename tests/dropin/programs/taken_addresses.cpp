// Takes the addresses of allocation functions without replacing any. Unless the executable is
// position-independent, they then lie in its own jump table, for the library too.
#include "cases.h"

#include <cstdlib>
#include <malloc.h>
#include <new>
#include <set>

CASE(use_new_at_two_sites)
{
    hide_pointer(reinterpret_cast<void *>(&malloc));
    hide_pointer(reinterpret_cast<void *>(&free));
    hide_pointer(reinterpret_cast<void *>(static_cast<void (*)(void *)>(&operator delete)));

    constexpr size_t SIZE = 200;
    constexpr int ROUNDS = 1000;
    std::set<void *> first_sites;
    size_t shared = 0;
    for (int i = 0; i < ROUNDS; i++) {
        void *first = hide_pointer(operator new(SIZE));
        CHECK(malloc_usable_size(first) >= SIZE);
        first_sites.insert(first);
        operator delete(first);
        void *second = hide_pointer(operator new(SIZE));
        shared += first_sites.count(second);
        operator delete(second);
    }
    report("shared", shared);
}
