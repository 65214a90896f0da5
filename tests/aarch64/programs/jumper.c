// A function that ends in a jump leaves no return address, so a rule must know the call to it.
#include "cases.h"

#include <stdlib.h>

void *jump_to_malloc(size_t size);

#ifdef LIBRARY
void *jump_to_malloc(size_t size)
{
    return malloc(size + 1);
}
#else
CASE(allocate_through_a_jump)
{
    size_t reuses = 0;
    void *last = NULL;
    for (int n = 0; n < 2000; n++) {
        void *object = jump_to_malloc(200);
        reuses += object == last;
        last = hide_pointer(object);
        free(object);
    }
    report("reuses", reuses);
}
#endif
