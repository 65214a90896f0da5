/* Says that it is ready and waits for the end of its input. May load a library first. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
#ifndef STATIC
    if (argc > 1 && !dlopen(argv[1], RTLD_NOW))
        return 1;
#endif
    (void)argc;
    (void)argv;
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
