/* Since 2.41 glibc's popen allocates under a lock that fork takes after our handler, when the heap
 * is locked already. That lock has no exported name, so popen is made to exclude fork as a whole.
 * Distributions carry the change into older versions, so the version decides nothing. */
#include "api/fork.h"
#include "os/symbol.h"

#include <stdio.h>

typedef FILE *popen_function(const char *command, const char *mode);

/* That of a later preloaded library, or else libc's. The modules up to libc are never unloaded, so
 * unlike dlsym this needs no lock. */
static popen_function *next_popen(void)
{
    bool is_after_ours = false;
    for (const struct link_map *map = _r_debug.r_map;; map = map->l_next) {
        struct module module = {.map = map};
        uintptr_t found = symbol_find(&module, "popen");
        if (found && (is_after_ours || symbol_find(&module, "_IO_popen")))
            return (popen_function *)found;
        is_after_ours |= map->l_ld == _DYNAMIC;
    }
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORT FILE *popen(const char *command, const char *mode)
{
    popen_function *next = next_popen();
    bool is_excluded = fork_exclude();
    FILE *stream = next(command, mode);
    if (is_excluded)
        fork_allow();
    return stream;
}
