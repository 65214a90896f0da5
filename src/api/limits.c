/* The program's ways to set its limits. The address budget must stay within them, and cannot ask
 * the kernel later on: a sandbox may kill the process for that. */
#undef _FILE_OFFSET_BITS /* which would make each pair of names one */

#include "api/next.h"
#include "os/process.h"
#include "pool/budget.h"

#include <sys/resource.h>

static int note(int result, pid_t process, int resource, const rlim_t *limit)
{
    if (result == 0 && limit && (process == 0 || process == process_id()))
        budget_note_limit(resource, *limit);
    return result;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#define DEFINE_SETTERS(bits)                                                                       \
    EXPORT int setrlimit##bits(__rlimit_resource_t resource, const struct rlimit##bits *limit)     \
    {                                                                                              \
        return note(NEXT(setrlimit##bits)(resource, limit), 0, resource, (const rlim_t *)limit);   \
    }                                                                                              \
                                                                                                   \
    EXPORT int prlimit##bits(pid_t process, __rlimit_resource_t resource,                          \
                             const struct rlimit##bits *limit, struct rlimit##bits *old)           \
    {                                                                                              \
        int result = NEXT(prlimit##bits)(process, resource, limit, old);                           \
        /* With `old` in the place of `limit`, the new value is gone. */                           \
        return note(result, process, resource, limit == old ? NULL : (const rlim_t *)limit);       \
    }

DEFINE_SETTERS()
DEFINE_SETTERS(64)

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
