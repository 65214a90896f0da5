#include "report/signals.h"

#include "arch/arch.h"
#include "os/lock.h"
#include "os/process.h"

#define WATCHERS_MAX 2
#define CRASH_HANDLERS_MAX 8

/* The flags that the kernel applies to our handler on the program's behalf. */
#define DELEGATED_FLAGS (SA_ONSTACK | SA_NODEFER | SA_RESTART)

/* One that takes only the number ignores the other arguments. */
typedef void handler_function(int number, siginfo_t *info, void *context);

/* What the program has asked for. */
struct wish {
    struct sigaction action;             /* under the lock; its handler is the one below */
    _Atomic(handler_function *) handler; /* or SIG_DFL or SIG_IGN */
    _Atomic bool is_one_shot;
};

static struct lock lock;
static struct wish wishes[2];
static _Atomic(fault_watcher *) watchers[WATCHERS_MAX];

/* The process that the wishes belong to, or zero. A child of vfork sees them too. */
static _Atomic long owner;

/* Blocks all signals too, since a handler may call sigaction. Returns the old mask. */
static signal_mask wishes_lock(void)
{
    signal_mask mask = signal_set_mask(ALL_SIGNALS);
    lock_acquire(&lock);
    return mask;
}

/* lock_release does nothing during fork, which is right only for the locks that fork holds. */
static void wishes_unlock(signal_mask mask)
{
    if (atomic_exchange(&lock.state, LOCK_FREE) == LOCK_CONTENDED)
        lock_wake(&lock);
    signal_set_mask(mask);
}

static struct wish *wish_for(int number)
{
    return &wishes[number == SIGBUS];
}

static bool is_function(handler_function *handler)
{
    return (uintptr_t)handler != (uintptr_t)SIG_DFL && (uintptr_t)handler != (uintptr_t)SIG_IGN;
}

/* The process dies by this signal, in the state in which it faulted. */
static void die(int number, const siginfo_t *info, const ucontext_t *context)
{
    signal_set_mask(ALL_SIGNALS); /* until the handler returns */
    signal_set_action(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    /* QEMU takes a signal that is sent with the details of a fault for a crash of its own. */
    siginfo_t plain = {.si_signo = number, .si_code = SI_QUEUE};
    signal_send_again(number, info->si_code > 0 && fault_is_emulated(context) ? &plain : info);
}

static handler_function *take_handler(int number)
{
    struct wish *wish = wish_for(number);
    handler_function *handler = ACQUIRE(wish->handler);
    if (is_function(handler) && LOAD(wish->is_one_shot))
        handler = atomic_exchange(&wish->handler, NULL);
    return handler;
}

/* A crash handler may put back the one before it, and return for the fault to happen again. That
 * would be reported again, so the next handler is called from here. One that sends the thread
 * elsewhere, as Go's does to panic, has its way. */
static void crash(int number, siginfo_t *info, ucontext_t *context)
{
    uintptr_t instruction = interrupted_pc(context);
    handler_function *last = NULL;
    for (size_t i = 0; i < CRASH_HANDLERS_MAX; i++) {
        handler_function *handler = take_handler(number);
        if (!is_function(handler) || handler == last)
            break;
        handler(number, info, context);
        if (interrupted_pc(context) != instruction)
            return;
        last = handler;
    }
    die(number, info, context);
}

static enum fault_outcome ask_watchers(int number, const siginfo_t *info, const ucontext_t *context)
{
    enum fault_outcome outcome = FAULT_FOREIGN;
    for (size_t i = 0; outcome == FAULT_FOREIGN && i < WATCHERS_MAX; i++) {
        fault_watcher *watcher = ACQUIRE(watchers[i]);
        if (watcher)
            outcome = watcher(number, info, context);
    }
    return outcome;
}

static void handle(int number, siginfo_t *info, void *context)
{
    bool is_fault = info->si_code > 0;
    if (is_fault && guarded_recover(context))
        return;
    enum fault_outcome outcome = is_fault ? ask_watchers(number, info, context) : FAULT_FOREIGN;
    if (outcome == FAULT_FATAL)
        crash(number, info, context);
    if (outcome != FAULT_FOREIGN)
        return;
    handler_function *handler = take_handler(number);
    if (is_function(handler))
        handler(number, info, context);
    else if (is_fault || (uintptr_t)handler == (uintptr_t)SIG_DFL)
        die(number, info, context);
}

static void grant(int number, const struct sigaction *action)
{
    struct wish *wish = wish_for(number);
    wish->action = *action;
    STORE(wish->is_one_shot, action->sa_flags & SA_RESETHAND);
    PUBLISH(wish->handler, action->sa_sigaction);

    struct sigaction ours = {.sa_sigaction = handle, .sa_mask = action->sa_mask};
    int flags = is_function(action->sa_sigaction) ? action->sa_flags : SA_ONSTACK | SA_RESTART;
    ours.sa_flags = SA_SIGINFO | (flags & DELEGATED_FLAGS);
    signal_set_action(number, &ours, NULL);
}

static void take_over(int number)
{
    struct sigaction action = {0};
    signal_set_action(number, NULL, &action);
    grant(number, &action);
}

void signals_watch(fault_watcher *watcher)
{
    signal_mask mask = wishes_lock();
    size_t i = 0;
    while (i + 1 < WATCHERS_MAX && LOAD(watchers[i]))
        i++;
    PUBLISH(watchers[i], watcher);
    if (!LOAD(owner)) {
        take_over(SIGSEGV);
        take_over(SIGBUS);
        PUBLISH(owner, process_id());
    }
    wishes_unlock(mask);
}

bool signals_are_watched(int number)
{
    return (number == SIGSEGV || number == SIGBUS) && ACQUIRE(owner);
}

static struct sigaction wish_read(int number)
{
    struct sigaction action = wish_for(number)->action;
    action.sa_sigaction = LOAD(wish_for(number)->handler);
    return action;
}

void signals_exchange(int number, const struct sigaction *action, struct sigaction *old)
{
    /* The program's pointers may fault, so they are not followed with signals blocked. */
    struct sigaction wanted = action ? *action : (struct sigaction){0};
    struct sigaction previous = {0};
    if (process_id() == LOAD(owner)) {
        signal_mask mask = wishes_lock();
        previous = wish_read(number);
        if (action)
            grant(number, &wanted);
        wishes_unlock(mask);
    } else {
        signal_set_action(number, action ? &wanted : NULL, &previous);
        if (previous.sa_sigaction == handle)
            previous = wish_read(number);
    }
    if (old)
        *old = previous;
}

void signals_forked(void)
{
    STORE(lock.state, LOCK_FREE);
    if (LOAD(owner))
        STORE(owner, process_id());
}
