/* The system's shared libunwind. Its set-up serves its local mode too, with calls that must not
 * happen in the host, so it is run at start-up where they can be made to fail. */
#include "site/unwinder.h"

#include "os/module.h"
#include "os/process.h"
#include "os/relink.h"

#include <errno.h>
#include <libunwind.h>

static int refuse(void)
{
    errno = ENOSYS;
    return -1;
}

/* The first call of libunwind opens its pipe, unless no file can be opened. It also tries mincore,
 * for which systemd's usual filter would kill the process, and does without if that fails. */
static void make_first_call(void)
{
    struct module libunwind;
    if (module_find((uintptr_t)unw_get_accessors, &libunwind))
        relink_import(&libunwind, "mincore", (uintptr_t)refuse);
    unw_get_accessors(unw_local_addr_space);
}

void unwinder_start(void)
{
    int saved_errno = errno;
    process_run_without_files(make_first_call);
    errno = saved_errno;
}

void unwinder_begin_step(void)
{
}
