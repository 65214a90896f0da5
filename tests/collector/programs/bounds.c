// What the collector is for: memory and addresses that stay bounded.
#include "hidden.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// Arguments: the bytes in all, and the size of each object.
CASE(pass_through)
{
    size_t size = case_number(1);
    for (size_t done = 0; done < case_number(0); done += size) {
        char *object = allocate_at(done / size % 3, size);
        CHECK(object);
        object[0] = 1;
        free(object);
    }
    report("addresses", statistics().address_space_bytes);
    report("mappings", mapping_count());
    report("resident", status_field("VmHWM:"));
}

CASE(few_survive)
{
    static void *survivors[20000];
    size_t before = status_field("VmRSS:");
    for (size_t i = 0; i < 100 * COUNT(survivors); i++) {
        void *object = memset(malloc(64), 1, 64);
        if (i % 100 == 0)
            survivors[i / 100] = object;
        else
            free(object);
    }
    for (size_t i = 0; i < COUNT(survivors); i++)
        CHECK(all_bytes_are(survivors[i], 1, 64));
    report("growth", growth_since(before, "VmHWM:"));
}

static void *serve_request(void *unused)
{
    void *object = malloc(8 * MIB);
    CHECK(object);
    free(object);
    return unused;
}

static void limit_addresses(size_t bytes)
{
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) == 0);
}

CASE(a_thread_for_each_request)
{
    limit_addresses(512 * MIB);
    for (int i = 0; i < 500; i++)
        run_in_thread(serve_request, NULL);
}

static OPAQUE void fill_and_empty(size_t site, size_t size, size_t total)
{
    void **last = NULL;
    for (size_t done = 0; done < total; done += size) {
        void **object = allocate_at(site, size);
        CHECK(object);
        *object = last;
        last = object;
    }
    for (void **next; last; last = next) {
        next = *last;
        free(last);
    }
}

// Each phase needs most of the limit. The argument is the size of its objects.
CASE(phases_under_a_limit)
{
    limit_addresses(256 * MIB);
    for (size_t site = 0; site < 5; site++)
        fill_and_empty(site, case_number(0), 140 * MIB);
}

CASE(a_freed_object_leads_on_to_nothing)
{
    static void *volatile *volatile first;
    hidden outer = hidden_allocate(64);
    hidden inner = hidden_allocate(64);
    hidden_reveal(outer, 0, (void *volatile *)&first);
    hidden_reveal(inner, 0, first);
    hidden_free(inner);
    hidden_free(outer);
    CHECK(hidden_comes_back(inner));
    CHECK(*first == NULL);
}

CASE(dangling_bytes_are_counted_once)
{
    static void *volatile pointers[2][1000];
    cling_collect();
    size_t before = statistics().dangling_bytes;
    for (size_t i = 0; i < 1000; i++) {
        pointers[0][i] = pointers[1][i] = allocate_at(0, 48);
        CHECK(allocate_at(0, 48));
    }
    for (size_t i = 0; i < 1000; i++)
        free(pointers[0][i]);
    cling_collect();
    report("dangling", statistics().dangling_bytes - before);
}

static void forbid(unsigned number, unsigned action)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(code), code}))
        case_skip("the kernel has no seccomp filters");
}

static void *sleep_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

// Puts an obstacle in the collector's way, then spends addresses until a request fails.
CASE(obstructed)
{
    const char *obstacle = case_argument(0);
    CHECK(pthread_create(&(pthread_t){0}, NULL, sleep_for_ever, NULL) == 0);
    if (strcmp(obstacle, "no-descriptors") == 0)
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    else if (strcmp(obstacle, "ptrace-fails") == 0)
        forbid(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM);
    else if (strcmp(obstacle, "ptrace-kills") == 0)
        forbid(SYS_ptrace, SECCOMP_RET_KILL_PROCESS);
    else if (strcmp(obstacle, "reads-fail") == 0)
        forbid(SYS_pread64, SECCOMP_RET_ERRNO | EIO);
    size_t served = 0;
    for (void *object; served < 1000 && (object = hide_pointer(malloc(MIB))); served++)
        free(object);
    report("served", served);
    report("reclaimed", cling_collect() + statistics().reclaimed_bytes);
    report("failed_scans", statistics().failed_scans);
}

CASE(ask_for_a_scan)
{
    fill_and_empty(0, 64, MIB);
    report("reclaimed", cling_collect());
    report("scans", statistics().scans);
}

CASE(stale_read_after_the_budget_has_come_round)
{
    static char *volatile stale;
    free(stale = malloc(40));
    for (size_t i = 0; i < 50000; i++)
        free(hide_pointer(malloc(40)));
    CHECK(statistics().reclaimed_bytes > 0);
    report("read", (size_t)*stale);
}

CASE(second_free_of_a_withheld_slot)
{
    warm_site(0, 48);
    void *volatile object = allocate_at(0, 48);
    free(object);
    cling_collect();
    free(object);
}

CASE(survivors_fill_the_budget)
{
    static void *objects[1000000];
    size_t count = 0;
    while ((objects[count] = allocate_at(0, 64)))
        CHECK(++count < COUNT(objects));
    for (size_t i = 0; i < count; i++) {
        if (i % 100)
            free(objects[i]);
        objects[i] = i % 100 ? NULL : objects[i];
    }
    for (size_t i = 0; i < count / 2; i++)
        CHECK(allocate_at(0, 64));
    report("scans", statistics().scans);
}

CASE(requests_too_large_for_the_budget)
{
    CHECK(allocate_at(0, 20 * MIB));
    for (int i = 0; i < 1000; i++)
        free(allocate_at(1, 15 * MIB));
    report("scans", statistics().scans);
}

// Freed objects that are not pointed to hold the only pointers to others.
CASE(a_child_scans_no_freed_contents)
{
    for (int i = 0; i < 200; i++) {
        void **holder = allocate_at(0, 64);
        CHECK(allocate_at(0, 64));
        free(*holder = allocate_at(1, 2 * MIB));
        free(holder);
    }
    int child = fork();
    if (child == 0)
        _exit(cling_collect() < 380 * MIB);
    wait_for_success(child);
}
