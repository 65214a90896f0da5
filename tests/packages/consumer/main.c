/* Frees an object and says whether one of another type took its place. It allocates only through
 * libc's strdup, so nothing but the link flags keeps libcling in it under --as-needed. */
#include <cling.h>

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    void (*release)(void *) = (void (*)(void *))dlsym(RTLD_DEFAULT, "free");
    char *volatile text = "a string of some length";
    char *volatile first = strdup(text);
    uintptr_t freed = (uintptr_t)first;
    release(first);
    char *volatile second = strndup(text, 100);
    puts((uintptr_t)second == freed ? "reused" : "kept apart");
    release(second);
    return 0;
}
