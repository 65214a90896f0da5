// For -fcling=nullify: uses a pointer to an object whose memory has gone back to the kernel.
// The arguments are the size and the number of objects, and "read" or "free".
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

char *objects[100000];
char *volatile other;

int main(int count, char **arguments)
{
    if (count != 4)
        return 2;
    size_t size = strtoul(arguments[1], NULL, 10), number = strtoul(arguments[2], NULL, 10);
    for (size_t i = 0; i < number; i++)
        objects[i] = malloc(size); // the site
    for (size_t i = 0; i < number; i++)
        free(objects[i]);
    for (size_t i = 0; i < 200; i++) {
        other = malloc(size);
        free(other);
    }
    malloc_trim(0);
    if (strcmp(arguments[3], "free") == 0)
        free(objects[number / 2]);
    return *objects[number / 2];
}
