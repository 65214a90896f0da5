// Uses the public header and the whole interface of rebuilt code. The tests run what a release's
// cling-cc made of this file, so a change here needs new records.
#include <cling.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))
#define ROUNDS 1000

char *start, *cursor;
void *volatile seen;

OPAQUE static uintptr_t allocate_and_free(void)
{
    void *object = seen = malloc(48);
    uintptr_t address = (uintptr_t)object;
    free(object);
    return address;
}

// Deeper than a walk of the stack would look.
#define PASS_ON(name, next)                                                                        \
    OPAQUE static void name(uintptr_t *address)                                                    \
    {                                                                                              \
        next;                                                                                      \
        seen = NULL;                                                                               \
    }
PASS_ON(level1, *address = allocate_and_free())
PASS_ON(level2, level1(address))
PASS_ON(level3, level2(address))
PASS_ON(level4, level3(address))
PASS_ON(level5, level4(address))
PASS_ON(level6, level5(address))

static void paths(void)
{
    static uintptr_t one[ROUNDS], other[ROUNDS];
    int reused = 0, shared = 0;
    for (int round = 0; round < ROUNDS; round++) {
        level6(&one[round]);
        level6(&other[round]);
    }
    for (int round = 1; round < ROUNDS; round++) {
        reused |= one[round] == one[round - 1];
        shared |= one[round] == other[round] || one[round] == other[round - 1];
    }
    printf("reused=%d shared=%d\n", reused, shared);
}

OPAQUE static void grow(size_t size)
{
    char *old = start;
    start = realloc(old, size);
    cursor += start - old;
}

static void dangle(void)
{
    start = strdup("released");
    cursor = start + 2;
    grow(100000);
    puts(cursor);
    fflush(stdout);
    free(start);
    putchar(*cursor);
}

// A later library has more fields, and must not write them here.
static void extensions(void)
{
    struct {
        struct cling_stats stats;
        uint64_t after;
    } before = {0}, now = {.after = 7};
    cling_get_stats(&before.stats, sizeof before.stats);
    free(cling_malloc_at(10, CLING_SITE));
    free(cling_calloc_at(2, 10, CLING_SITE));
    free(cling_aligned_alloc_at(64, 64, CLING_SITE));
    seen = cling_realloc_at(NULL, 1 << 20, CLING_SITE);
    cling_get_stats(&now.stats, sizeof now.stats);
#define GROWTH(field) (int)(now.stats.field - before.stats.field)
    printf("major=%c small=%d large=%d freed=%d live_mib=%d after=%d\n", cling_version()[0],
           GROWTH(small_requests), GROWTH(large_requests), GROWTH(small_frees),
           GROWTH(live_bytes) >> 20, (int)now.after);
}

int main(int count, char **arguments)
{
    const char *name = count == 2 ? arguments[1] : "";
    if (strcmp(name, "paths") == 0)
        paths();
    else if (strcmp(name, "dangle") == 0)
        dangle();
    else if (strcmp(name, "extensions") == 0)
        extensions();
    else
        return 2;
    return 0;
}
