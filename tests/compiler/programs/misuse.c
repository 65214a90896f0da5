// Uses of an invalidated pointer, and workloads whose statistics or memory are known.
#include "cases.h"
#include "outside.h"

#include <cling_compiler.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct account {
    long number;
    void (*close)(void);
};

struct account *dangling;

// By the end another object lies where the pointer used to lead.
static void dangle(void)
{
    for (int round = 0; round < 1000; round++) {
        struct account *account = hide_pointer(calloc(1, sizeof *account));
        if (round == 990) {
            dangling = account;
            report("address", word_at(&dangling));
        }
        if (round < 995)
            free(account);
    }
}

CASE(reading)
{
    dangle();
    report("number", dangling->number);
}

CASE(writing)
{
    dangle();
    dangling->number = 1;
}

CASE(calling)
{
    dangle();
    dangling->close();
}

CASE(indexing)
{
    dangle();
    report("byte", *(char *)hide_pointer((char *)dangling + hide_size(3)));
}

CASE(passing_to_libc)
{
    dangle();
    report("length", strlen((char *)dangling));
}

CASE(freeing)
{
    dangle();
    free(dangling);
}

CASE(reallocating)
{
    dangle();
    hide_pointer(realloc(dangling, 100));
}

CASE(wild_pointer)
{
    report("byte", *(volatile char *)hide_pointer((void *)UINT64_C(0x8000000000001000)));
}

static char *places[100][32];

OPAQUE void put(char **location, char *pointer)
{
    *location = pointer;
}

// Stores one pointer into LOCATIONS places, ROUNDS times over, and then clears the first place.
CASE(counted)
{
    char *object = hide_pointer(malloc(8));
    for (size_t round = 0; round < case_number(1); round++)
        for (size_t index = 0; index < case_number(0); index++)
            put(places[index], object);
    put(places[0], hide_pointer(NULL));
    free(object);
}

// An object that lives on, while pointers to it pass through ever new places.
CASE(long_lived)
{
    char *object = hide_pointer(malloc(8));
    for (int round = 0; round < 1000000; round++) {
        char **holder = hide_pointer(malloc(200));
        put(holder, object);
        put(holder, hide_pointer(NULL));
        free(holder);
    }
    report("peak", status_field("VmHWM"));
}

static void *make_litter(void *holders)
{
    for (int index = 0; index < 100; index++) {
        put(places[index], hide_pointer(malloc(8)));
        put((char **)holders + index, places[index][0]);
    }
    return NULL;
}

// Logs are made by short-lived threads and recycled by another.
CASE(thread_churn)
{
    char *holders[100];
    for (int round = 0; round < 3000; round++) {
        run_in_thread(make_litter, holders);
        for (int index = 0; index < 100; index++)
            free(holders[index]);
    }
    report("peak", status_field("VmHWM"));
}

// glibc takes 32 bytes for a set of processors, and frees them while it holds the thread's lock.
// Without pools those can be a slot that a dangling pointer has been logged for.
static void *ask_for_attributes(void *page)
{
    for (size_t round = 0; round < 500; round++) {
        uintptr_t address = (uintptr_t)hide_pointer(malloc(32));
        free((void *)address);
        if (round >= 400)
            put((char **)page + round, (char *)address);
        pthread_attr_t attributes;
        CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
        pthread_attr_destroy(&attributes);
    }
    return NULL;
}

CASE(freed_under_the_threads_lock)
{
    char **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    alarm(20);
    run_in_thread(ask_for_attributes, page);
    CHECK(is_invalidated(&page[499]));
}

OPAQUE void store_far_below(char *object)
{
    char *locals[4096];
    put(hide_pointer(locals), object);
}

// The library unblocks signals before it touches a location that it does not know to be mapped.
static void *free_with_locals(void *unused)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_rt_sigprocmask, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    for (int round = 0; round < 2000; round++) {
        char *local;
        put(&local, hide_pointer(malloc(8)));
        store_far_below(local);
        free(local);
        CHECK(is_invalidated(&local));
        if (round == 1000)
            CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                        &(struct sock_fprog){COUNT(rules), rules}) == 0);
    }
    _exit(0);
    return unused;
}

CASE(freed_without_system_calls)
{
    run_in_thread(free_with_locals, NULL);
}

// The kernel would give the next mappings the addresses that have just become free.
CASE(metadata_after_an_unmapping)
{
    const size_t size = 64 * MIB, page = (size_t)getpagesize();
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && munmap(memory, size) == 0);
    for (size_t index = 0; index < 100000; index++)
        put(places[index % 100], allocate_at(index % SITE_COUNT, 24));
    for (size_t offset = 0; offset < size; offset += page)
        CHECK(msync(memory + offset, page, MS_ASYNC) != 0);
}

// A program that chooses its addresses may have had memory anywhere. So this logs every word of
// the mappings below the heap that points to an object: its descriptor's, and the audit's note of
// it.
CASE(stale_locations_in_metadata)
{
    static uintptr_t found[100];
    size_t count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    uintptr_t object = (uintptr_t)hide_pointer(malloc(MIB)), start, end;
    char line[512], mode[5];
    while (fgets(line, sizeof line, maps)) {
        // NOLINTNEXTLINE(cert-err34-c)
        CHECK(sscanf(line, "%lx-%lx %4s", &start, &end, mode) == 3);
        for (; end < object - GIB && mode[1] == 'w' && start < end; start += sizeof object)
            if (word_at((void *)start) == object)
                found[count++] = start;
    }
    CHECK(count >= 2);
    for (size_t index = 0; index < count; index++)
        cling_pointer_stored((void *)found[index], object);
    free((void *)object);
    for (size_t index = 0; index < count; index++)
        CHECK(!is_invalidated((void *)found[index]));
    fclose(maps);
}
