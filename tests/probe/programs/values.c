// A probed function's results, and its caller's registers, arrive whole.
#include "probed.h"

#include <complex.h>
#include <errno.h>

struct pair {
    double first, second;
};

struct mixed {
    double real;
    long integer;
};

struct big {
    long words[8];
};

// Defines a case in which a probed function returns `value`, an expression in the round `n`.
#define RETURNS(type, value, is_right)                                                             \
    OPAQUE static type return_##type(long n)                                                       \
    {                                                                                              \
        ALLOCATE();                                                                                \
        return value;                                                                              \
    }                                                                                              \
    static void check_##type(void)                                                                 \
    {                                                                                              \
        for (long n = 0; n < ROUNDS; n++) {                                                        \
            type result = return_##type(n);                                                        \
            CHECK(is_right);                                                                       \
        }                                                                                          \
    }

typedef struct pair pair;
typedef struct mixed mixed;
typedef struct big big;
typedef long double extended;
typedef long double complex two_extended;
typedef __int128 wide;

RETURNS(pair, ((pair){n + 0.25, n - 0.5}), result.first == n + 0.25 && result.second == n - 0.5)
RETURNS(mixed, ((mixed){n + 0.25, ~n}), result.real == n + 0.25 && result.integer == ~n)
RETURNS(big, ((big){{n, [7] = ~n}}), result.words[0] == n && result.words[7] == ~n)
RETURNS(extended, n + 0x1p-50L, result == n + 0x1p-50L)
RETURNS(two_extended, n + 0x1p-50L * I, result == n + 0x1p-50L * I)
RETURNS(wide, (wide)n << 100 | (n + 7), result == ((wide)n << 100 | (n + 7)))

CASE(a_pair_of_doubles_arrives_whole)
{
    check_pair();
}

CASE(a_double_and_an_integer_arrive_whole)
{
    check_mixed();
}

CASE(a_struct_in_memory_arrives_whole)
{
    check_big();
}

CASE(a_long_double_arrives_whole)
{
    check_extended();
}

CASE(a_complex_long_double_arrives_whole)
{
    check_two_extended();
}

CASE(an_int128_arrives_whole)
{
    check_wide();
}

// It comes back in one AVX register, or in memory.
typedef double vector __attribute__((vector_size(32)));

#ifdef __x86_64__
#define WITH_VECTORS __attribute__((target("avx")))
#define HAS_VECTORS __builtin_cpu_supports("avx")
#else
#define WITH_VECTORS
#define HAS_VECTORS true
#endif

WITH_VECTORS OPAQUE static vector return_vector(double n)
{
    ALLOCATE();
    return (vector){n, n + 1, n + 2, n + 3};
}

WITH_VECTORS OPAQUE static void check_vector(void)
{
    for (int n = 0; n < ROUNDS; n++) {
        vector result = return_vector(n);
        for (int lane = 0; lane < 4; lane++)
            CHECK(result[lane] == n + lane);
    }
}

CASE(a_wide_vector_arrives_whole)
{
    if (!HAS_VECTORS)
        case_skip("this processor has no AVX");
    check_vector();
}

OPAQUE static int fail_with(int error)
{
    ALLOCATE();
    errno = error;
    return -1;
}

CASE(errno_arrives_whole)
{
    for (int n = 1; n <= ROUNDS; n++)
        CHECK(fail_with(n) == -1 && errno == n);
}

// In registers.S.
int call_function_that_saves_everything(void);

// The loader's TLS descriptor functions and Windows code under Wine preserve more than C does.
CASE(registers_that_the_function_preserves_stay_preserved)
{
    for (int n = 0; n < ROUNDS; n++)
        CHECK(call_function_that_saves_everything() == 0);
}
