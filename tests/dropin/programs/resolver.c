// Allocates in an IFUNC resolver, while the loader is still relocating: before any constructor,
// and before thread-local storage has its initial values.
#include <stdlib.h>
#include <string.h>

static char *object;

static int use_object(void)
{
    int intact = strcmp(object, "early") == 0;
    free(object);
    for (int i = 0; i < 1000; i++)
        free(malloc(100));
    return intact;
}

__attribute__((used)) static int (*resolve(void))(void)
{
    object = strdup("early");
    return use_object;
}

int resolved(void) __attribute__((ifunc("resolve")));

int main(void)
{
    return resolved() ? EXIT_SUCCESS : EXIT_FAILURE;
}
