/*
 * usage: fast_paths ROUNDS
 *
 * For callgrind, which dumps its counts at each checkpoint. For each shape in turn it warms a site
 * up, and then makes three dumps a round: one to discard, one of a malloc and one of a free.
 */
#include <malloc.h>
#include <stdlib.h>

#define NOT_INLINED __attribute__((noinline))

enum { SIZE = 64, WARM_UP = 2000 };

static NOT_INLINED void checkpoint(void)
{
    __asm__ volatile("");
}

#define WRAPPER(name, inner)                                                                       \
    static NOT_INLINED void *name(size_t size)                                                     \
    {                                                                                              \
        void *object = inner(size);                                                                \
        if (!object)                                                                               \
            abort();                                                                               \
        return object;                                                                             \
    }
WRAPPER(wrapper1, malloc)
WRAPPER(wrapper2, wrapper1)
WRAPPER(wrapper3, wrapper2)

static NOT_INLINED void *with_wide_frame(size_t size)
{
    char line[8192];
    void *object = malloc(size);
    __asm__ volatile("" : : "r"(line) : "memory");
    return object;
}

static NOT_INLINED void *with_frame_pointer(size_t size)
{
    void *object = malloc(size);
    __asm__ volatile("" : : "r"(__builtin_frame_address(0)) : "memory");
    return object;
}

/* These end in tail calls. */
static void *aligned(size_t size)
{
    return memalign(size, size);
}

static void *zeroed(size_t size)
{
    return calloc(1, size);
}

static void *resized(size_t size)
{
    return realloc(NULL, size);
}

static NOT_INLINED void no_checkpoint(void)
{
    __asm__ volatile("nop");
}

/* Volatile, so that the warm-up and the measured rounds stay one loop with one site. */
static void (*volatile mark)(void);

static NOT_INLINED void pairs_run(void *(*allocate)(size_t), long rounds)
{
    void *previous =
        NULL; /* One object stays live, since emptying a bucket is not the fast path. */
    mark = no_checkpoint;
    for (volatile long round = -WARM_UP; round < rounds; round++) {
        if (round == 0)
            mark = checkpoint;
        mark();
        void *object = allocate(SIZE);
        mark();
        free(previous);
        mark();
        previous = object;
    }
    free(previous);
}

int main(int argc, char **argv)
{
    static void *(*const volatile shapes[])(size_t) = {
        malloc,  wrapper1, wrapper2, wrapper3, with_wide_frame, with_frame_pointer,
        aligned, zeroed,   resized};
    if (argc != 2)
        return 2;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        pairs_run(shapes[i], strtol(argv[1], NULL, 10));
    return 0;
}
