/* Allocates in places that only symbols or debug information can name. Each place makes its own
 * number of objects, so the statistics show which of them a rule reached. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))

static void *volatile last;
static volatile int one = 1;

INLINE void make_inlined(void)
{
    last = malloc(24); /* at:inlined */
}

INLINE void mk(void)
{
    last = malloc(32);
}

APART void make_static(void)
{
    last = malloc(40); /* at:static */
}

APART void make_static_too(void)
{
    last = malloc(48);
}

APART void *make_by_tail_call(void)
{
    return malloc(56); /* at:tail */
}

APART void make_with_constant(size_t size)
{
    last = malloc(size);
}

APART __attribute__((cold)) void note_rare(void)
{
    last = NULL;
}

APART void make_rarely(void)
{
    if (one) {
        note_rare();
        last = malloc(72);
    }
    one = 1; /* at:no_call */
}

APART void inline_twice(void)
{
    for (int i = 0; i < 100 * one; i++)
        make_inlined(); /* at:inlining */
    for (int i = 0; i < 200 * one; i++)
        make_inlined();
}

int main(int count, char **words)
{
    inline_twice();
    for (int i = 0; i < 3 * one; i++)
        mk();
    for (int i = 0; i < 500 * one; i++)
        make_static();
    for (int i = 0; i < 7 * one; i++)
        make_static_too();
    for (int i = 0; i < 110 * one; i++)
        last = make_by_tail_call();
    for (int i = 0; i < 130 * one; i++)
        make_with_constant(64);
    for (int i = 0; i < 170 * one; i++)
        make_rarely();
    for (int i = 0; i < 190 * one; i++)
        last = strdup(words[0]); /* at:wrapped */
    if (count > 1)
        ((void (*)(void))dlsym(dlopen(words[1], RTLD_NOW), "places_more"))();
    return 0;
}
