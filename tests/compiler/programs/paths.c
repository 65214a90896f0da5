// A call graph with straight paths, loops, two calls of one function, and a cycle of three.
#include "paths.h"

OPAQUE size_t hide_size(size_t size)
{
    __asm__("" : "+r"(size));
    return size;
}

OPAQUE static void leaf(void)
{
    ALLOCATE('.');
}

OPAQUE static void looping(void)
{
    REPEAT
    {
        ALLOCATE('.');
        VIA('l', leaf());
    }
}

OPAQUE static void straight(void)
{
    VIA('d', looping());
    VIA('1', leaf());
    VIA('2', leaf());
}

static void cycle_first(size_t depth);

OPAQUE static void cycle_third(size_t depth)
{
    if (depth > 0)
        VIA('c', cycle_first(depth - 1));
    ALLOCATE('.');
}

OPAQUE static void cycle_second(size_t depth)
{
    VIA('g', cycle_third(depth));
}

OPAQUE static void cycle_first(size_t depth)
{
    ALLOCATE('.');
    VIA('f', cycle_second(depth));
}

OPAQUE static void into_cycle(void)
{
    VIA('c', cycle_first(hide_size(1)));
}

// Twelve frames that all paths share, which is more than a walk of the stack looks at.
#define LINK(name, next)                                                                           \
    OPAQUE static void name(void)                                                                  \
    {                                                                                              \
        next();                                                                                    \
        __asm__ volatile("");                                                                      \
    }
#define CHAIN(name, next) LINK(name##1, next) LINK(name##2, name##1) LINK(name, name##2)
CHAIN(deep3, leaf)
CHAIN(deep6, deep3)
CHAIN(deep9, deep6)
CHAIN(deep12, deep9)

int main(void)
{
    REPEAT
    VIA('b', into_cycle());
    VIA('B', into_cycle());
    VIA('d', looping());
    VIA('a', straight());
    REPEAT
    {
        VIA('x', deep12());
        VIA('y', deep12());
    }
}
