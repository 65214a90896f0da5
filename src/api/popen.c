/* Since 2.41 glibc's popen allocates under a lock that fork takes after our handler, when the heap
 * is locked already. That lock has no exported name, so popen is made to exclude fork as a whole.
 * Distributions carry the change into older versions, so the version decides nothing. */
#include "api/fork.h"
#include "api/next.h"

#include <stdio.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORT FILE *popen(const char *command, const char *mode)
{
    bool is_excluded = fork_exclude();
    FILE *stream = NEXT(popen)(command, mode);
    if (is_excluded)
        fork_allow();
    return stream;
}
