#include "api/start.h"

#include "api/rebind.h"
#include "api/rebuilt.h"
#include "api/statistics.h"
#include "os/log.h"
#include "os/options.h"
#include "os/process.h"
#include "policy/audit/audit.h"
#include "policy/context/context.h"
#include "policy/dispatch.h"
#include "policy/nullify/nullify.h"
#include "policy/once/once.h"
#include "policy/trap/trap.h"
#include "policy/zero/zero.h"

#include <pthread.h>

/* glibc's lock on its list of streams. */
extern void stream_list_lock(void) __asm__("_IO_list_lock");
extern void stream_list_unlock(void) __asm__("_IO_list_unlock");
extern void stream_list_reset_lock(void) __asm__("_IO_list_resetlock");

_Atomic bool library_is_ready;

/* fork takes the stream list after this handler. Its holder may be waiting for a stream whose
 * holder is in malloc, so it must come before our locks. */
static void before_fork(void)
{
    stream_list_lock();
    dispatch_before_fork();
}

static void after_fork_in_parent(void)
{
    dispatch_after_fork(false);
    stream_list_unlock();
}

static void after_fork_in_child(void)
{
    dispatch_after_fork(true);
    stream_list_reset_lock();
}

static void options_start(struct rebuilt rebuilt)
{
    const char *string = process_environment("CLING_OPTIONS");
    options_set_defaults(&options);
    if (rebuilt.context)
        options.policy = POLICY_CONTEXT;
    options_parse(&options, string ? string : "", log_line_to_stderr);
    log_anchor_path(options.log_path);
    log_anchor_path(options.audit_path);
    if (options.help)
        options_print_help(log_line_to_stderr);
}

static void policies_start(void)
{
    context_policy_start();
    trap_policy_start();
    once_policy_start();
    zero_policy_start();
    audit_policy_start();
}

/* These come last, to see whether any other policy needs every request. */
static void rebuilt_policies_start(struct rebuilt rebuilt)
{
    bool was_diverted = heap_settings.divert_allocations;
    if (rebuilt.context)
        context_policy_use_compiled();
    if (rebuilt.nullify)
        nullify_start();
    if (!was_diverted && heap_settings.divert_allocations)
        policies.shortcut_limit = SMALL_MAX + 1 - policies.spare_bytes;
}

/* Making a thread allocates, so there is only one until this has run. */
bool library_start(void)
{
    static bool has_options;
    struct rebuilt rebuilt = rebuilt_find();
    if (!has_options)
        options_start(rebuilt);
    has_options = true;
    if (!dispatch_start())
        return false;
    policies_start();
    rebuilt_policies_start(rebuilt);
    PUBLISH(library_is_ready, true);

    /* These go through libc, and may come back to malloc. Being first to register makes our fork
     * handlers the innermost, so that the others may wait for threads that allocate. */
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    if (!process_is_threaded()) /* until libc is initialised, it claims to be */
        rules_start();
    return true;
}

/* The library is linked with -z initfirst, so this normally runs before any other constructor. */
__attribute__((constructor)) static void library_load(void)
{
    if (!library_ensure_started())
        return;
    rules_start();
    rebind_start();
}

/* The heap is never torn down: other threads and later destructors may still use it. */
__attribute__((destructor)) static void library_unload(void)
{
    if (options.stats && ACQUIRE(library_is_ready))
        statistics_print(log_line);
}
