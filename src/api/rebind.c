#include "api/rebind.h"

#include "api/replaced.h"
#include "os/options.h"
#include "os/relink.h"

static const char *const names[] = {
    "malloc",          "free",
    "cfree",           "calloc",
    "realloc",         "reallocarray",
    "posix_memalign",  "aligned_alloc",
    "memalign",        "valloc",
    "pvalloc",         "malloc_usable_size",
    "free_sized",      "free_aligned_sized",
    "malloc_trim",     "mallinfo",
    "mallinfo2",       "malloc_stats",
    "malloc_info",     "mallopt",
    "__libc_malloc",   "__libc_free",
    "__libc_calloc",   "__libc_realloc",
    "__libc_memalign", "__libc_valloc",
    "__libc_pvalloc",  "__libc_mallinfo",
    "__libc_mallopt",
};

_Atomic bool rebind_is_done;

static void rebind(void)
{
    struct module libc;
    struct module ours;
    /* A malloc ahead of ours may be built on glibc's, and find that by such a look-up. */
    if (options.rebind && !malloc_is_replaced() && module_find_libc(&libc) &&
        module_find((uintptr_t)rebind_start, &ours))
        relink_exports(&libc, &ours, names, COUNT_OF(names));
}

/* Making a thread has the loader allocate too, so this is done before there is a second. */
void rebind_now(void)
{
    if (!atomic_exchange(&rebind_is_done, true))
        rebind();
}

/* Another library with a malloc can reach libc's through RTLD_NEXT, with no dlopen. */
void rebind_start(void)
{
    if (symbol_count_definitions("malloc") > 2 || symbol_count_definitions("free") > 2)
        rebind_now();
}
