// What aligned_alloc and its twin with a token make of an alignment that is no power of two.
#include "cases.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

CASE(ask_for_an_odd_alignment)
{
    void *(*with_token)(size_t, size_t, size_t) =
        dlsym(RTLD_DEFAULT, "__alloc_token_aligned_alloc");
    size_t alignment = case_number(0);
    errno = 0;
    void *object = aligned_alloc(alignment, 96);
    report("granted", object != NULL);
    report("errno", object ? 0 : (size_t)errno);
    CHECK(!with_token || !with_token(alignment, 96, 5) == !object);
    free(object);
}
