#include "api/fork.h"

#include "core/fork.h"
#include "os/lock.h"

/* glibc's lock on its list of streams. */
extern void stream_list_lock(void) __asm__("_IO_list_lock");
extern void stream_list_unlock(void) __asm__("_IO_list_unlock");
extern void stream_list_reset_lock(void) __asm__("_IO_list_resetlock");

/* pthread_atfork is a call of this, in an object of libc_nonshared.a that may lack the marks for
 * control-flow protection. A module that is never unloaded needs no handle. */
extern int fork_handlers_add(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                             void *handle) __asm__("__register_atfork");

static _Atomic bool has_handlers;

/* fork takes the stream list after this handler. Its holder may be waiting for a stream whose
 * holder is in malloc, so it must come before our locks. */
static void before_fork(void)
{
    stream_list_lock();
    core_before_fork();
}

static void after_fork_in_parent(void)
{
    core_after_fork(false);
    stream_list_unlock();
}

static void after_fork_in_child(void)
{
    core_after_fork(true);
    stream_list_reset_lock();
}

/* Being first to register makes these the innermost handlers, so that the others may wait for
 * threads that allocate. */
void fork_handlers_start(void)
{
    STORE(has_handlers,
          fork_handlers_add(before_fork, after_fork_in_parent, after_fork_in_child, NULL) == 0);
}

/* The stream list serves, since before_fork takes it first and it is recursive. Without that
 * handler fork would take it in another order. */
bool fork_exclude(void)
{
    if (!process_is_threaded() || !LOAD(has_handlers))
        return false;
    stream_list_lock();
    return true;
}

void fork_allow(void)
{
    stream_list_unlock();
}
