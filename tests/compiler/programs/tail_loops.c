/* Loops by tail calls that return a pointer. Each would overflow the stack if it kept its frames.
 */
#include <stddef.h>

#define OUT_OF_LINE __attribute__((noinline))

static volatile long steps = 20 * 1000 * 1000, sink;

OUT_OF_LINE void *itself(void *result, long left)
{
    sink = left;
    return left ? itself(result, left - 1) : result;
}

void *odd(long left, void *result);

OUT_OF_LINE void *even(void *result, long left)
{
    sink = left;
    return left ? odd(left - 1, result) : result;
}

OUT_OF_LINE void *odd(long left, void *result)
{
    sink = -left;
    return left ? even(result, left - 1) : result;
}

static void *(*volatile next_handler)(void *result, long left);

OUT_OF_LINE void *dispatch(void *result, long left)
{
    return next_handler(result, left);
}

static void *handler(void *result, long left)
{
    return left ? dispatch(result, left - 1) : result;
}

int main(int count, char **words)
{
    (void)count;
    next_handler = handler;
    return itself(words, steps) != words || even(words, steps) != words ||
           dispatch(words, steps) != words;
}
