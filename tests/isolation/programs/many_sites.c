/* usage: many_sites keep|churn
 * Allocates at 4096 sites, each its own type. `keep` makes one live object at each, and `churn`
 * makes and frees enough for each to turn warm. */
#include <stdio.h>
#include <string.h>

#include "ledger.h"
#include "shape.h"

enum { SIZE = 256, ROUNDS = 24 };

#define TIMES_4(code) code code code code
#define TIMES_64(code) TIMES_4(TIMES_4(TIMES_4(code)))

static int churn, type;

static void use(void *object)
{
    memset(claim(object, SIZE, type++), 1, SIZE);
    if (churn)
        free(object);
}

// NOLINTNEXTLINE(readability-function-size)
static void visit_every_site(void)
{
    type = 0;
    TIMES_64(TIMES_64(use(malloc(SIZE));))
}

static long anonymous_kib(void)
{
    char line[128];
    long kib = -1;
    FILE *file = checked(fopen("/proc/self/smaps_rollup", "r"));
    while (fgets(line, sizeof line, file))
        sscanf(line, "Anonymous: %ld", &kib);
    fclose(file);
    return kib;
}

int main(int argc, char **argv)
{
    churn = argc > 1 && strcmp(argv[1], "churn") == 0;
    long before = anonymous_kib();
    for (int round = 0; round < (churn ? ROUNDS : 1); round++)
        visit_every_site();
    printf("memory growth=%ld\n", (anonymous_kib() - before) * 1024);
    ledger_report("ledger");
}
