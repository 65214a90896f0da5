/* A futex lock that is ready when zeroed. It spins briefly, then sleeps.
 *
 * docs/architecture.md has the lock order, and fork takes the locks in it (see core/fork.c).
 *
 * No lock is held while the library calls the program or aborts, and only the unwinder's own
 * while it unwinds. */
#pragma once

#include "base/compiler.h"

#include <sys/single_threaded.h>

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

struct lock {
    _Atomic uint32_t state;
};

/* Each module applies one of these to its locks, before and after fork. */
typedef void lock_action(struct lock *lock);
lock_action lock_take, lock_give;

/* The thread that holds every lock, for fork or for a scan; or zero. */
extern HIDDEN _Atomic uintptr_t lock_forker;

void lock_wait(struct lock *lock);
void lock_wake(struct lock *lock);

/* Between these the calling thread, which holds every lock, passes through them. Other fork
 * handlers may then allocate. Its lock_release does nothing meanwhile, even to a lock that fork
 * does not take. */
void lock_begin_fork(void);
void lock_end_fork(void);

static inline uintptr_t thread_identity(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

static inline bool process_is_threaded(void)
{
    return !__libc_single_threaded;
}

static inline void lock_acquire(struct lock *lock)
{
    uint32_t expected = LOCK_FREE;
    if (!process_is_threaded())
        STORE(lock->state, LOCK_HELD);
    else if (!atomic_compare_exchange_strong(&lock->state, &expected, LOCK_HELD))
        lock_wait(lock);
}

static inline void lock_release(struct lock *lock)
{
    if (!process_is_threaded())
        STORE(lock->state, LOCK_FREE);
    else if (LOAD(lock_forker) != thread_identity() &&
             atomic_exchange(&lock->state, LOCK_FREE) == LOCK_CONTENDED)
        lock_wake(lock);
}
