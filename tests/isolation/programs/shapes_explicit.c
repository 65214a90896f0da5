/* Helpers that store their allocation, and name its site through cling.h. */
#include <cling.h>

#include "shape.h"

static _Thread_local void *stored;

static OUT_OF_LINE int malloc_for_caller(size_t size)
{
    stored = cling_malloc_at(size, CLING_CALLER);
    return 0;
}
SHAPE(malloc_at, (malloc_for_caller(size), stored), free);

static OUT_OF_LINE int calloc_for_caller(size_t size)
{
    stored = cling_calloc_at(size / 8, 8, CLING_CALLER);
    return 0;
}
SHAPE(calloc_at, (calloc_for_caller(size), stored), free);

static OUT_OF_LINE int aligned_for_caller(size_t size)
{
    stored = cling_aligned_alloc_at(64, size, CLING_CALLER);
    return 0;
}
SHAPE(aligned_alloc_at, (aligned_for_caller(size), stored), free);

static OUT_OF_LINE int grow_for_caller(size_t size)
{
    stored = cling_realloc_at(NULL, 16, CLING_CALLER);
    stored = cling_realloc_at(stored, size, CLING_CALLER);
    return 0;
}
SHAPE(realloc_at, (grow_for_caller(size), stored), free);

static OUT_OF_LINE int malloc_for_site(size_t size, const void *site)
{
    stored = cling_malloc_at(size, site);
    return 0;
}
SHAPE(site_macro, (malloc_for_site(size, CLING_SITE), stored), free);

/* Any address can name a site, such as that of an interpreter's type descriptor. */
static OUT_OF_LINE void *by_descriptor(size_t size, int type)
{
    static const char descriptors[2];
    return claim(cling_malloc_at(size, &descriptors[type]), size, type);
}
REGISTER_SHAPE(type_descriptor, by_descriptor, by_descriptor, free, NULL);
