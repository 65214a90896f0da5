#include "api/start.h"

#include "api/complaints.h"
#include "api/fork.h"
#include "api/rebind.h"
#include "api/rebuilt.h"
#include "api/statistics.h"
#include "os/log.h"
#include "os/options.h"
#include "os/process.h"
#include "site/frame_rule.h"

_Atomic bool library_is_ready;

static void options_start(struct rebuilt rebuilt)
{
    const char *string = process_environment("CLING_OPTIONS");
    options_set_defaults(&options);
    if (rebuilt.context)
        options.policy = POLICY_CONTEXT;
    options_parse(&options, string ? string : "", complain_of_setting);
    log_anchor_path(options.log_path);
    log_anchor_path(options.audit_path);
    log_start();
    if (options.help)
        options_print_help(log_line_to_stderr);
}

/* Making a thread allocates, so there is only one until this has run. */
bool library_start(void)
{
    static bool has_options;
    struct rebuilt rebuilt = rebuilt_find();
    if (!has_options)
        options_start(rebuilt);
    has_options = true;
    if (!core_start(rebuilt, complain_of_setting))
        return false;
    PUBLISH(library_is_ready, true);

    fork_handlers_start();
    if (!process_is_threaded()) /* until libc is initialised, it claims to be */
        frame_rules_start();
    return true;
}

/* The library is linked with -z initfirst, so this normally runs before any other constructor. */
__attribute__((constructor)) static void library_load(void)
{
    if (!library_ensure_started())
        return;
    frame_rules_start();
    rebind_start();
}

/* The heap is never torn down: other threads and later destructors may still use it. */
__attribute__((destructor)) static void library_unload(void)
{
    if (options.stats && ACQUIRE(library_is_ready))
        statistics_print(log_line);
}
