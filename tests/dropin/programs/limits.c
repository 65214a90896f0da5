// Resource limits, system-call filters and locked memory.
#include "cases.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_CALLS = 64 };

// Allocates until it fails, keeping the objects in a list through their first words.
static size_t fill(size_t size, void **list)
{
    size_t count = 0;
    errno = 0;
    for (void **object; (object = allocate_at(0, size)); count++) {
        *object = *list;
        *list = object;
    }
    CHECK(errno == ENOMEM);
    return count;
}

static void drain(void **list)
{
    while (*list) {
        void **object = *list;
        *list = *object;
        free(object);
    }
}

// Takes the object size.
CASE(exhaust_twice)
{
    void *list = NULL;
    for (int round = 0; round < 2; round++) {
        report(round ? "second" : "first", fill(case_number(0), &list) * case_number(0));
        errno = 0;
        CHECK(calloc(1, 64 * MIB) == NULL && errno == ENOMEM);
        drain(&list);
    }
}

// Takes the object size, "as" or "data", and the limit.
CASE(set_a_limit_then_exhaust_twice)
{
    int resource = strcmp(case_argument(1), "as") == 0 ? RLIMIT_AS : RLIMIT_DATA;
    warm_site(1, 100);
    CHECK(setrlimit(resource, &(struct rlimit){case_number(2), case_number(2)}) == 0);
    exhaust_twice();
}

CASE(reuse_a_buffer_of_most_of_the_limit)
{
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){GIB, GIB}) == 0);
    for (size_t round = 0; round < hide_size(20); round++) {
        void *buffer = allocate_at(0, case_number(0));
        CHECK(buffer);
        free(buffer);
    }
}

CASE(ask_for_an_alignment_beyond_all_memory)
{
    void *object = NULL;
    int error = posix_memalign(&object, (size_t)1 << 44, 16);
    report("refused", error == ENOMEM);
    free(object);
}

// Takes the limit, far more than which passes through one large site.
CASE(set_a_limit_then_churn)
{
    warm_site(1, 100);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){case_number(0), case_number(0)}) == 0);
    for (size_t round = 0; round < case_number(0) / KIB; round++) {
        void *object = allocate_at(0, 8 * KIB);
        CHECK(object);
        free(object);
    }
    CHECK(allocate_at(2, case_number(0) / 8));
}

static pthread_barrier_t barrier;
static void *handed_over[2000];

static void use_every_path(size_t first_site)
{
    for (size_t site = 0; site < 40; site++)
        warm_site(first_site + site, (size_t)16 << site % 18);
    char *buffer = NULL;
    for (size_t size = KIB; size <= 32 * MIB; size *= 2) {
        CHECK((buffer = realloc(hide_pointer(buffer), size)));
        buffer[size - 1] = 1;
    }
    free(realloc(buffer, MIB));
    free(calloc(100, MIB));
    free(aligned_alloc(4 * MIB, 100));
    CHECK(malloc((size_t)1 << 50) == NULL);
    hide_size(mallinfo2().arena);
    malloc_trim(0);
}

static void *work_under_the_filter(void *unused)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < COUNT(handed_over); i++)
        free(handed_over[i]);
    use_every_path(100);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void name_the_call(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    report("forbidden_call", (size_t)info->si_syscall);
    _exit(EXIT_FAILURE);
}

static void allow_only(const char *numbers)
{
    struct sock_filter code[2 * MAX_CALLS + 2] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (char *end; *numbers; numbers = end + (*end == ',')) {
        unsigned call = (unsigned)strtoul(numbers, &end, 10);
        CHECK(end != numbers && length < 2 * MAX_CALLS);
        code[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1);
        code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    }
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP);
    struct sigaction action = {.sa_sigaction = name_the_call, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGSYS, &action, NULL) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    struct sock_fprog filter = {length, code};
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) != 0)
        case_skip("this kernel has no seccomp filters");
}

// Takes the numbers of the permitted system calls, with commas between them.
CASE(work_under_a_seccomp_filter)
{
    pthread_t thread;
    CHECK(pthread_barrier_init(&barrier, NULL, 2) == 0);
    CHECK(pthread_create(&thread, NULL, work_under_the_filter, NULL) == 0);
    pthread_barrier_wait(&barrier);
    allow_only(case_argument(0));
    for (size_t i = 0; i < COUNT(handed_over); i++)
        CHECK((handed_over[i] = malloc(100)));
    pthread_barrier_wait(&barrier);
    use_every_path(0);
    pthread_barrier_wait(&barrier);
}

CASE(do_nothing)
{
}

CASE(work_on_one_thread)
{
    use_every_path(0);
}

CASE(lock_all_memory)
{
    static void *objects[64];
    warm_site(0, 100);
    size_t before = status_field("VmRSS:");
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0 ||
        mmap(NULL, 64 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        case_skip("the limit on locked memory is too low");
    report("charge", growth_since(before, "VmRSS:"));
    for (size_t size = 1000; size < 200 * KIB; size *= 5) {
        for (int round = 0; round < 3; round++) {
            for (size_t i = 0; i < COUNT(objects); i++) {
                CHECK((objects[i] = calloc(1, size)) && all_bytes_are(objects[i], 0, size));
                memset(objects[i], 0xff, size);
            }
            errno = EDOM;
            for (size_t i = 0; i < COUNT(objects); i++)
                free(objects[i]);
            CHECK(errno == EDOM);
            malloc_trim(0);
        }
    }
    report("peak", status_field("VmHWM:"));
}

// Takes how many MiB to fill and free first.
CASE(dump_core)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_CORE, &limit) == 0);
    if (limit.rlim_max < GIB)
        case_skip("the hard limit on core files is too low");
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){GIB, GIB}) == 0);
    for (size_t i = 0; i < case_number(0); i++)
        free(memset(allocate_at(i, MIB), 1, MIB));
    malloc_trim(0);
    for (size_t i = 0; i < 8 * KIB; i++)
        memset(allocate_at(i % 8, KIB), 1, KIB);
    report("resident", status_field("VmRSS:"));
    abort();
}

// Maps pages of its own a little way beyond a new object, and then makes the heap grow past them.
CASE(map_pages_in_the_heaps_way)
{
    char *pages[4];
    char *objects[64];
    char *place = malloc(MIB);
    place -= (size_t)place % MIB;
    for (size_t i = 0; i < COUNT(pages); i++) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
        do
            pages[i] = mmap(place += 48 * MIB, 64 * KIB, PROT_READ | PROT_WRITE, flags, -1, 0);
        while (pages[i] == MAP_FAILED && errno == EEXIST);
        if (pages[i] == MAP_FAILED)
            case_skip("there are no free addresses beyond the heap");
        memset(pages[i], 7, 64 * KIB);
    }
    for (size_t i = 0; i < COUNT(objects); i++) {
        CHECK((objects[i] = allocate_at(i, 5 * MIB)));
        for (size_t j = 0; j < COUNT(pages); j++)
            CHECK(objects[i] + 5 * MIB <= pages[j] || objects[i] >= pages[j] + 64 * KIB);
        objects[i][0] = objects[i][5 * MIB - 1] = 1;
    }
    for (size_t i = 0; i < COUNT(objects); i++)
        free(objects[i]);
    malloc_trim(0);
    for (size_t i = 0; i < COUNT(pages); i++)
        CHECK(all_bytes_are(pages[i], 7, 64 * KIB));
}
