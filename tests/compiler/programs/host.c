// Prints what module.c finds. Loads it first, unless it is linked.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    void *module = dlopen(arguments[count - 1], RTLD_NOW);
    if (!module) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    int (*work)(void) = (int (*)(void))dlsym(module, "module_work");
    printf("%d\n", work());
    return dlclose(module);
}
