// Call paths that are not plain calls and returns.
#include "paths.h"

#include <csetjmp>
#include <pthread.h>

namespace
{

std::jmp_buf landing;

OPAQUE void leaf()
{
    ALLOCATE('.');
}

OPAQUE void thrower()
{
    VIA('t', leaf());
    if (hide_size(1))
        throw 1;
}

struct Cleaner {
    int length = path_length;

    OPAQUE ~Cleaner()
    {
        path_length = length;
        VIA('~', leaf());
    }
};

OPAQUE void unwound()
{
    Cleaner cleaner;
    VIA('u', thrower());
}

OPAQUE void jumper()
{
    VIA('j', leaf());
    std::longjmp(landing, 1);
}

OPAQUE void first()
{
    VIA('1', leaf());
}

OPAQUE void second()
{
    VIA('2', leaf());
}

void (*volatile targets[])() = {first, second};

OPAQUE void both_targets()
{
    for (size_t index = 0; index < hide_size(2); index++)
        targets[index]();
}

struct Base {
    virtual void act(long) = 0;
};

template <char letter> struct Derived final : Base {
    void act(long) override
    {
        VIA(letter, leaf());
    }
};

OPAQUE void branch(size_t depth, size_t turns)
{
    if (depth == 0)
        ALLOCATE('.');
    else if (turns % 2)
        VIA('L', branch(depth - 1, turns / 2));
    else
        VIA('R', branch(depth - 1, turns / 2));
}

void *in_thread(void *letter)
{
    REPEAT
    VIA(*static_cast<char *>(letter), leaf());
    return nullptr;
}

} // namespace

CASE(exceptions)
{
    REPEAT
    {
        try {
            if (round % 2)
                VIA('a', unwound());
        } catch (int) {
            path_length = 0;
            VIA('c', leaf());
        }
        VIA('z', leaf());
    }
}

CASE(long_jumps)
{
    static size_t rounds;
    setjmp(landing);
    path_length = 0;
    VIA('a', leaf());
    if (++rounds < 40)
        VIA('b', jumper());
}

CASE(function_pointers)
{
    REPEAT
    {
        VIA('a', both_targets());
        VIA('b', both_targets());
        VIA('c', first());
    }
}

CASE(virtual_calls)
{
    Derived<'1'> one;
    Derived<'2'> two;
    Base *volatile objects[] = {&one, &two};
    REPEAT
    {
        for (size_t index = 0; index < hide_size(2); index++) {
            VIA('a', objects[index]->act(0));
            VIA('b', objects[index]->act(0));
        }
    }
}

CASE(callbacks_from_code_that_was_not_rebuilt)
{
    VIA('a', call_back(first, 40));
    VIA('b', call_back(first, 40));
    VIA('c', call_back(second, 40));
}

CASE(shallow_recursion)
{
    REPEAT
    for (size_t turns = 0; turns < hide_size(8); turns++)
        branch(3, turns);
}

CASE(deep_recursion)
{
    for (size_t turns = 0; turns < hide_size(4096); turns++)
        branch(20 + turns % 100, turns * 0x9e3779b97f4a7c15);
}

CASE(threads)
{
    static char letters[] = "abc";
    for (int index = 0; index < 3; index++)
        run_in_thread(in_thread, &letters[index]);
}
