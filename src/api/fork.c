#include "api/fork.h"

#include "core/fork.h"

#include <pthread.h>

/* glibc's lock on its list of streams. */
extern void stream_list_lock(void) __asm__("_IO_list_lock");
extern void stream_list_unlock(void) __asm__("_IO_list_unlock");
extern void stream_list_reset_lock(void) __asm__("_IO_list_resetlock");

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
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
