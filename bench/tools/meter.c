/*
 * Runs a command and writes its time and peak memory to a file, as JSON.
 *
 *     meter REPORT CORE|any rss|pss [NAME=VALUE]... COMMAND [ARGUMENT]...
 *
 * The variables and the core apply to the command alone, so the meter is never preloaded. It is a
 * small program of its own because a child's ru_maxrss starts from its parent's RSS. It traces the
 * command's processes only to stop each as it exits, while /proc still knows its peaks. Page tables
 * and PSS have no recorded peak and are sampled. Memory figures are those of the largest process.
 */
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_PROCESSES = 256, CANNOT_RUN = 127, KILLED_BY_SIGNAL = 128 };

/* Reading PSS walks the page tables, so sampling backs off to a share of the time. */
static const double SAMPLE_PERIOD = 0.02;
static const double SAMPLE_SHARE = 0.1;

struct process {
    pid_t pid;
    long page_tables_kib;
};

static struct process processes[MAX_PROCESSES];
static long peak_memory_kib;
static long peak_address_space_kib;
static bool use_pss;

static _Noreturn void fail(const char *what)
{
    (void)fputs("meter: ", stderr);
    perror(what);
    _exit(CANNOT_RUN);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static long larger(long a, long b)
{
    return a > b ? a : b;
}

static void proc_read(pid_t pid, const char *name, char *text, size_t size)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    text[0] = '\0';
    FILE *file = fopen(path, "r");
    if (file) {
        size_t length = fread(text, 1, size - 1, file);
        text[length] = '\0';
        (void)fclose(file);
    }
}

static long proc_field(const char *text, const char *name)
{
    const char *line = strstr(text, name);
    return line ? strtol(line + strlen(name), NULL, 10) : 0;
}

static void process_sample(struct process *process)
{
    char text[8192];
    proc_read(process->pid, "status", text, sizeof text);
    peak_address_space_kib = larger(peak_address_space_kib, proc_field(text, "VmPeak:"));
    long page_tables = proc_field(text, "VmPTE:");
    process->page_tables_kib = larger(process->page_tables_kib, page_tables);
    long memory = proc_field(text, "VmHWM:") + process->page_tables_kib;
    if (use_pss) {
        /* Files count whole: their share would depend on what else is running. */
        memory = proc_field(text, "RssFile:") + page_tables;
        proc_read(process->pid, "smaps_rollup", text, sizeof text);
        memory += proc_field(text, "Pss_Anon:") + proc_field(text, "Pss_Shmem:");
    }
    peak_memory_kib = larger(peak_memory_kib, memory);
}

/* Returns the entry for pid, making one if it is new. */
static struct process *process_find(pid_t pid)
{
    struct process *vacant = NULL;
    for (struct process *process = processes; process < processes + MAX_PROCESSES; process++) {
        if (process->pid == pid)
            return process;
        if (!process->pid && !vacant)
            vacant = process;
    }
    if (!vacant) {
        (void)fputs("meter: the command has too many processes at once\n", stderr);
        _exit(CANNOT_RUN);
    }
    *vacant = (struct process){.pid = pid};
    return vacant;
}

/* Samples every process and returns how long to wait before doing so again. */
static double processes_sample(void)
{
    double start = now();
    for (struct process *process = processes; process < processes + MAX_PROCESSES; process++)
        if (process->pid)
            process_sample(process);
    double pause = (now() - start) / SAMPLE_SHARE;
    return pause > SAMPLE_PERIOD ? pause : SAMPLE_PERIOD;
}

static long trace(int request, pid_t pid, long data)
{
    return syscall(SYS_ptrace, request, pid, 0L, data);
}

static void process_changed(pid_t pid, int status)
{
    struct process *process = process_find(pid);
    if (!WIFSTOPPED(status)) {
        process->pid = 0;
        return;
    }
    int event = status >> 16;
    if (event == PTRACE_EVENT_EXIT)
        process_sample(process);
    trace(PTRACE_CONT, pid, event ? 0 : WSTOPSIG(status));
}

static _Noreturn void command_exec(const char *core, char **words)
{
    if (strcmp(core, "any") != 0) {
        cpu_set_t set;
        CPU_ZERO(&set);
        CPU_SET(strtoul(core, NULL, 10), &set);
        if (sched_setaffinity(0, sizeof set, &set) != 0)
            fail("sched_setaffinity");
    }
    for (; words[1] && words[0][0] != '/' && strchr(words[0], '='); words++)
        putenv(words[0]);
    execvp(words[0], words);
    fail(words[0]);
}

static pid_t command_start(const char *core, char **words, const sigset_t *blocked)
{
    int gate[2];
    if (pipe(gate) != 0)
        fail("pipe");
    pid_t pid = fork();
    if (pid < 0)
        fail("fork");
    if (pid == 0) {
        char go;
        close(gate[1]);
        if (read(gate[0], &go, 1) != 1)
            _exit(CANNOT_RUN);
        close(gate[0]);
        sigprocmask(SIG_UNBLOCK, blocked, NULL);
        command_exec(core, words);
    }
    long options = PTRACE_O_TRACEEXIT | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
    if (trace(PTRACE_SEIZE, pid, options | PTRACE_O_EXITKILL) != 0)
        fail("ptrace");
    if (write(gate[1], "", 1) != 1)
        fail("write");
    process_find(pid);
    return pid;
}

/* Returns the command's wait status. SIGTERM and SIGINT are passed on, to stop servers. */
static int command_wait(pid_t command, const sigset_t *signals, struct rusage *usage)
{
    double next_sample = now() + SAMPLE_PERIOD;
    for (;;) {
        int status;
        pid_t pid;
        while ((pid = wait4(-1, &status, WNOHANG | __WALL, usage)) > 0) {
            if (pid == command && !WIFSTOPPED(status))
                return status;
            process_changed(pid, status);
        }
        if (now() >= next_sample) {
            double pause = processes_sample();
            next_sample = now() + pause;
        }
        struct timespec period = {.tv_nsec = (long)(SAMPLE_PERIOD * 1e9)};
        int received = sigtimedwait(signals, NULL, &period);
        if (received == SIGTERM || received == SIGINT)
            kill(command, received);
    }
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void report_write(const char *path, const struct rusage *usage, double wall)
{
    FILE *file = fopen(path, "w");
    if (!file)
        fail(path);
    (void)fprintf(file,
                  "{\"cpu\": %.4f, \"wall\": %.4f, \"faults\": %ld, "
                  "\"memory\": %ld, \"address_space\": %ld}\n",
                  seconds(usage->ru_utime) + seconds(usage->ru_stime), wall,
                  usage->ru_minflt + usage->ru_majflt, peak_memory_kib * 1024,
                  peak_address_space_kib * 1024);
    if (fclose(file) != 0)
        fail(path);
}

int main(int argc, char **argv)
{
    if (argc < 5) {
        (void)fputs("usage: meter REPORT CORE|any rss|pss [NAME=VALUE]... COMMAND...\n", stderr);
        return CANNOT_RUN;
    }
    use_pss = strcmp(argv[3], "pss") == 0;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    double start = now();
    struct rusage usage;
    int status = command_wait(command_start(argv[2], argv + 4, &signals), &signals, &usage);
    report_write(argv[1], &usage, now() - start);
    return WIFEXITED(status) ? WEXITSTATUS(status) : KILLED_BY_SIGNAL + WTERMSIG(status);
}
