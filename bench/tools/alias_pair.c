/*
 * usage: alias_pair STEPS
 *
 * The work of `micro pair` the way Dhurjati and Adve trap dangling pointers: mremap makes a new
 * alias of the object's page, and mprotect closes it. The allocator underneath is left out, which
 * favours this side of the comparison. Each step uses up a mapping for good.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static double nanoseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int fail(const char *what)
{
    perror(what);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        (void)fputs("usage: alias_pair STEPS\n", stderr);
        return 2;
    }
    size_t steps = strtoul(argv[1], NULL, 10);
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    void *page = mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return fail("mmap");
    size_t checksum = 0;
    double start = nanoseconds();
    for (size_t step = 0; step < steps; step++) {
        void *alias = mremap(page, 0, page_size, MREMAP_MAYMOVE);
        if (alias == MAP_FAILED)
            return fail("mremap");
        volatile unsigned char *object = alias;
        *object = (unsigned char)step;
        checksum += *object;
        if (mprotect(alias, page_size, PROT_NONE) != 0)
            return fail("mprotect");
    }
    (void)fprintf(stderr, "metric step %.2f\n", (nanoseconds() - start) / (double)steps);
    printf("%zu\n", checksum);
    return 0;
}
