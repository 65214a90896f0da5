#include "collect/threads.h"

#include "base/text.h"
#include "collect/array.h"
#include "collect/calls.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/system.h"
#include "space/meta.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

/* Waiting for threads to stop: a few yields, and then naps that add up to two seconds or more. */
#define YIELDS 16
#define NAP_NANOSECONDS 100000
#define NAPS 20000

#define RESERVED_THREADS 1024

/* glibc's own, past any that wraps it. */
extern int clone_process(int (*run)(void *), void *stack, int flags, void *argument,
                         ...) __asm__("__clone");

static const char NO_LIST[] = "the threads cannot be listed in /proc";
static const char NO_HELPER[] = "no helper process can run to stop the threads";
static const char NO_PERMISSION[] = "a thread cannot be stopped: ptrace is forbidden, or is in use";
static const char NO_ANSWER[] = "a thread did not stop within two seconds";
static const char NO_MEMORY[] = "there is no memory to list the threads";

enum traced_state { TRACED_ASKED, TRACED_STOPPED, TRACED_GONE };

struct traced {
    int number;
    uint8_t state;
    uint8_t signal; /* that it was about to take when it stopped */
    uintptr_t stack_pointer;
};

static struct room {
    _Alignas(16) char stack[64 * KIB];
    _Alignas(16) char buffer[64 * KIB]; /* for a directory, or for registers */
} *room;

static struct array threads;

static struct {
    const char *(*work)(void);
    long caller, folder; /* the thread that waits for the helper, and /proc/self/task */
    size_t waits;
    const char *failure;
} job;

bool threads_start(void)
{
    return (room = meta_allocate(sizeof *room)) &&
           array_reserve(&threads, RESERVED_THREADS * sizeof(struct traced));
}

/* The kernel lists threads by age, so the next one wanted usually follows the last. */
static bool is_known(int number, size_t *last)
{
    size_t count = threads.size / sizeof(struct traced);
    for (size_t i = 1; i <= count; i++) {
        if (ARRAY_FIRST(struct traced, threads)[(*last + i) % count].number == number) {
            *last += i;
            return true;
        }
    }
    return false;
}

static bool has_ended(int number)
{
    char path[32];
    struct text text = TEXT_IN(path);
    text_add_decimal(&text, (uint64_t)number);
    text_add(&text, "/stat");
    char line[64] = "";
    long size = file_read_short(job.folder, path, line, sizeof line - 3);
    const char *name_end = strrchr(line, ')');
    return size == -ENOENT || size == -ESRCH ||
           (name_end && (name_end[2] == 'Z' || name_end[2] == 'X'));
}

static const char *ask_to_stop(int number)
{
    struct traced *thread = array_add(&threads, sizeof *thread);
    if (!thread)
        return NO_MEMORY;
    *thread = (struct traced){number, .state = TRACED_GONE};
    if (SYSTEM_CALL(ptrace, PTRACE_SEIZE, number) != 0)
        return has_ended(number) ? NULL : NO_PERMISSION;
    thread->state = TRACED_ASKED;
    SYSTEM_CALL(ptrace, PTRACE_INTERRUPT, number);
    return NULL;
}

/* The threads that a folder like /proc/self/task has just now, or a negative number. */
static long count_threads(long folder)
{
    struct stat status = {0};
    SYSTEM_CALL(newfstatat, folder, (long)"", (long)&status, AT_EMPTY_PATH);
    return (long)status.st_nlink - 2;
}

/* An emulator has threads of its own in the folder, and gives the program another count. */
static bool is_only_thread(void)
{
    enum { FIELDS_BEFORE_COUNT = 18 };
    if (count_threads(job.folder) == 1)
        return true;
    if (process_is_threaded())
        return false;
    long size = file_read_short(AT_FDCWD, "/proc/self/stat", room->buffer, sizeof room->buffer - 1);
    room->buffer[size > 0 ? size : 0] = '\0';
    const char *field = strrchr(room->buffer, ')');
    for (size_t i = 0; field && i < FIELDS_BEFORE_COUNT; i++)
        field = strchr(field + 1, ' ');
    return field && (strncmp(field, " 0 ", 3) == 0 || strncmp(field, " 1 ", 3) == 0);
}

/* Sets `*is_complete` if every thread was known already. */
static const char *ask_all_to_stop(bool *is_complete)
{
    size_t known = threads.size;
    size_t last = 0;
    long listed = 0;
    SYSTEM_CALL(lseek, job.folder, 0, SEEK_SET);
    for (long size;
         (size = SYSTEM_CALL(getdents64, job.folder, (long)room->buffer, sizeof room->buffer));) {
        if (size < 0)
            return NO_LIST;
        for (long at = 0; at < size; at += ((const struct dirent64 *)&room->buffer[at])->d_reclen) {
            const char *digit = &room->buffer[at] + offsetof(struct dirent64, d_name);
            int number = 0;
            for (; *digit >= '0' && *digit <= '9'; digit++)
                number = number * 10 + (*digit - '0');
            listed += number != 0;
            bool is_new = number && number != job.caller && !(known && is_known(number, &last));
            const char *failure = is_new ? ask_to_stop(number) : NULL;
            if (failure)
                return failure;
        }
    }
    /* A listing can skip some while others end. */
    *is_complete = threads.size == known && listed == count_threads(job.folder);
    return NULL;
}

static bool transfer_registers(long request, int number, long set, struct iovec *place)
{
    return SYSTEM_CALL(ptrace, request, number, set, (long)place) == 0;
}

static void note_stop(struct traced *thread, int status)
{
    thread->state = TRACED_STOPPED;
    thread->signal = status >> 16 ? 0 : (uint8_t)WSTOPSIG(status);
    struct user_regs_struct registers;
    struct iovec place = {&registers, sizeof registers};
    if (!transfer_registers(PTRACE_GETREGSET, thread->number, NT_PRSTATUS, &place))
        return;
    thread->stack_pointer = stopped_stack_pointer(&registers);
    if (call_mend(&registers))
        transfer_registers(PTRACE_SETREGSET, thread->number, NT_PRSTATUS, &place);
}

/* Returns false once time is up. */
static bool wait_a_little(void)
{
    if (job.waits++ < YIELDS)
        SYSTEM_CALL(sched_yield, 0);
    else
        SYSTEM_CALL(nanosleep, (long)&(struct timespec){0, NAP_NANOSECONDS});
    return job.waits < NAPS;
}

static bool await_stop(struct traced *thread)
{
    while (thread->state == TRACED_ASKED) {
        int status = 0;
        long result = SYSTEM_CALL(wait4, thread->number, (long)&status, __WALL | WNOHANG);
        if (result > 0 && WIFSTOPPED(status))
            note_stop(thread, status);
        /* The end of the first thread is not reported while there are others. */
        else if (result > 0 || (job.waits >= YIELDS && has_ended(thread->number)))
            thread->state = TRACED_GONE;
        else if (!wait_a_little())
            return false;
    }
    return true;
}

/* Until it has stopped, a thread can start others. */
static const char *stop_all(void)
{
    for (size_t round = 0;; round++) {
        bool is_complete = false;
        const char *failure = ask_all_to_stop(&is_complete);
        FOR_EACH (struct traced, thread, threads)
            if (!await_stop(thread))
                failure = NO_ANSWER;
        if (failure || is_complete)
            return failure;
        if (round > 0 && !wait_a_little())
            return NO_ANSWER;
    }
}

static int run_helper(void *unused)
{
    (void)unused;
    /* A thread that runs another program waits for the helper to reap the rest, and the helper's
     * next ptrace would wait for that thread. */
    SYSTEM_CALL(prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (has_ended((int)job.caller))
        return 0;
    /* If a sandbox kills the helper, that must not look like a crash of the program. */
    SYSTEM_CALL(prlimit64, 0, RLIMIT_CORE, (long)&(struct rlimit){0});
    const char *failure = stop_all();
    job.failure = failure ? failure : job.work();
    FOR_EACH (struct traced, thread, threads)
        if (thread->state == TRACED_STOPPED)
            SYSTEM_CALL(ptrace, PTRACE_DETACH, thread->number, 0, thread->signal);
    return 0;
}

/* After unshare or setns, the helper would start in another namespace, and its end could end that.
 */
static bool children_stay_in_namespace(void)
{
    char own[64] = "";
    char children[sizeof own] = "";
    SYSTEM_CALL(readlinkat, AT_FDCWD, (long)"/proc/thread-self/ns/pid", (long)own, sizeof own);
    SYSTEM_CALL(readlinkat, AT_FDCWD, (long)"/proc/thread-self/ns/pid_for_children", (long)children,
                sizeof children);
    return memcmp(own, children, sizeof own) == 0;
}

/* The helper uses this thread's own data, so this thread sleeps meanwhile. Its end sends no signal,
 * and the program's wait() does not see it. */
static const char *run_in_helper(void)
{
    threads.size = job.waits = 0;
    job.failure = NO_HELPER;
    static bool was_killed_by_sandbox;
    if (was_killed_by_sandbox)
        return job.failure;
    int usual_errno = errno;
    int helper = clone_process(run_helper, room->stack + sizeof room->stack,
                               CLONE_VM | CLONE_FILES | CLONE_VFORK | CLONE_UNTRACED, NULL);
    errno = usual_errno;
    int status = 0;
    if (helper > 0)
        SYSTEM_CALL(wait4, helper, (long)&status, __WALL);
    was_killed_by_sandbox = WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS;
    return job.failure;
}

/* A /proc of another namespace has other numbers for the threads. */
static bool proc_is_of_namespace(void)
{
    char expected[32];
    char found[sizeof expected] = "";
    struct text text = TEXT_IN(expected);
    text_add_decimal(&text, (uint64_t)process_id());
    text_add(&text, "/task/");
    text_add_decimal(&text, (uint64_t)job.caller);
    SYSTEM_CALL(readlinkat, AT_FDCWD, (long)"/proc/thread-self", (long)found, sizeof found - 1);
    return strcmp(found, expected) == 0;
}

static const char *stop_others_for_work(void)
{
    if (!proc_is_of_namespace())
        return NO_LIST;
    if (!children_stay_in_namespace())
        return NO_HELPER;

    /* Yama lets only an ancestor trace, unless the process names one whose descendants may. */
    static bool needs_permission;
    const char *failure = needs_permission ? NO_PERMISSION : run_in_helper();
    if (failure != NO_PERMISSION || SYSTEM_CALL(prctl, PR_SET_PTRACER, process_id()) != 0)
        return failure;
    failure = run_in_helper();
    SYSTEM_CALL(prctl, PR_SET_PTRACER, 0);
    needs_permission = failure != NO_PERMISSION;
    return failure;
}

const char *threads_stop_for(const char *(*work)(void))
{
    threads.size = 0;
    job.folder = SYSTEM_CALL(openat, AT_FDCWD, (long)"/proc/self/task", O_RDONLY | O_CLOEXEC);
    if (job.folder < 0)
        return NO_LIST;
    job.work = work;
    job.caller = SYSTEM_CALL(gettid, 0);
    const char *failure = is_only_thread() ? work() : stop_others_for_work();
    SYSTEM_CALL(close, job.folder);
    return failure;
}

bool threads_visit_registers(words_visitor *visit)
{
    static const long further_sets[] = FURTHER_REGISTER_SETS;
    FOR_EACH (struct traced, thread, threads) {
        for (size_t i = 0; thread->state == TRACED_STOPPED && i <= COUNT_OF(further_sets); i++) {
            struct iovec place = {room->buffer, sizeof room->buffer};
            long set = i ? further_sets[i - 1] : NT_PRSTATUS;
            if (transfer_registers(PTRACE_GETREGSET, thread->number, set, &place))
                visit(room->buffer, place.iov_len);
            else if (set == NT_PRSTATUS)
                return false;
        }
    }
    return true;
}

uintptr_t threads_lowest_stack(uintptr_t start, uintptr_t end)
{
    FOR_EACH (struct traced, thread, threads)
        if (thread->stack_pointer >= start + STACK_RED_ZONE && thread->stack_pointer < end)
            end = thread->stack_pointer - STACK_RED_ZONE;
    return end;
}
