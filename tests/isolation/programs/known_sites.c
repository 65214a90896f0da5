/* Allocates in a known pattern, and prints by how much each step changed the statistics. */
#include <cling.h>
#include <stdio.h>

#include "shape.h"

enum { CALLS = 1000, SMALL = 64, LARGE = 100000 };

static void *volatile object;

static OUT_OF_LINE void *wrapper(size_t size)
{
    return checked(malloc(size));
}

static OUT_OF_LINE void two_plain_sites(void)
{
    free(object = malloc(SMALL));
    free(object = malloc(LARGE));
    object = NULL;
}

static OUT_OF_LINE void three_callers_of_a_wrapper(void)
{
    free(object = wrapper(SMALL));
    free(object = wrapper(SMALL));
    free(object = wrapper(SMALL));
    object = NULL;
}

static void report(const char *label, void (*step)(void))
{
    struct cling_stats before, after;
    cling_get_stats(&before, sizeof before);
    for (int i = 0; i < CALLS; i++)
        step();
    cling_get_stats(&after, sizeof after);

#define CHANGE(field) printf(" " #field "=%ld", (long)(after.field - before.field))
    printf("%s", label);
    CHANGE(plain_sites);
    CHANGE(wrappers);
    CHANGE(unwound_sites);
    CHANGE(small_requests);
    CHANGE(large_requests);
    CHANGE(small_frees);
    CHANGE(large_frees);
    printf("\n");
}

int main(void)
{
    report("plain", two_plain_sites);
    report("wrapped", three_callers_of_a_wrapper);
}
