#include "os/lock.h"

#include "arch/arch.h"
#include "os/system.h"

#include <linux/futex.h>

#define SPINS 100

_Atomic uintptr_t lock_forker;

void lock_wait(struct lock *lock)
{
    if (LOAD(lock_forker) == thread_identity())
        return;
    for (int spin = 0; spin < SPINS; spin++) {
        uint32_t expected = LOCK_FREE;
        if (LOAD(lock->state) == LOCK_FREE &&
            atomic_compare_exchange_strong(&lock->state, &expected, LOCK_HELD))
            return;
        machine_pause();
    }
    while (atomic_exchange(&lock->state, LOCK_CONTENDED) != LOCK_FREE)
        SYSTEM_CALL(futex, (long)&lock->state, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED);
}

void lock_wake(struct lock *lock)
{
    SYSTEM_CALL(futex, (long)&lock->state, FUTEX_WAKE_PRIVATE, 1);
}

void lock_take(struct lock *lock)
{
    lock_acquire(lock);
}

void lock_give(struct lock *lock)
{
    lock_release(lock);
}

void lock_begin_fork(void)
{
    STORE(lock_forker, thread_identity());
}

void lock_end_fork(void)
{
    STORE(lock_forker, 0);
}
