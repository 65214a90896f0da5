#include "unit.h"

#include "collect/calls.h"
#include "collect/collect.h"
#include "core/free.h"
#include "pool/pool.h"
#include "site/site.h"
#include "space/meta.h"

#include <gnu/libc-version.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static void expect_scrubbed(const char *object, size_t size)
{
    assert_null(memchr(object, 1, size));
}

TEST(zero_scrubs_objects_of_every_size)
{
    start("zero=1:hot_percent=1000");
    for (size_t size = 16; size <= 8 * MIB; size *= 2) {
        warm_up(1, size);
        char *object = memset(rig_malloc(1, size), 1, size);
        rig_free(object);
        expect_scrubbed(object, size);
    }
}

TEST(zero_scrubs_what_realloc_leaves_where_no_purge_works)
{
    kernel.is_old = kernel.is_locked = true;
    start("zero=1");
    char *object = memset(rig_malloc(1, MIB), 1, MIB);
    assert_ptr_not_equal(rig_realloc(object, 4 * MIB), object);
    expect_scrubbed(object, MIB);
}

TEST(once_fails_at_its_budget_if_told_to)
{
    start("policy=once:address_budget=16M:on_exhaustion=fail");
    size_t served = 0;
    for (void *object; served < 100 && (object = rig_malloc(1, MIB - RANGE_STAGGER)); served++)
        rig_free(object);
    assert_int_equal(served, 16);
}

TEST(once_goes_on_as_site_and_leaves_its_old_addresses_dead)
{
    start("policy=once:address_budget=16M");
    char *objects[20];
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        rig_free(objects[i] = rig_malloc(1, MIB - RANGE_STAGGER));
    assert_ptr_equal(objects[19], objects[18]);
    assert_true(objects[19] > objects[15]);
}

static void *use_two_sizes(void *unused)
{
    warm_up(1, 64);
    warm_up(1, 64 * KIB);
    return unused;
}

TEST(context_leaves_nothing_of_an_ended_threads_pools)
{
    start("policy=context:context_depth=0");
    size_t most = 0;
    for (size_t threads = 0; threads < 200; threads++) {
        in_thread(use_two_sizes, NULL);
        if (threads < 20)
            most = max_size(most, meta_bytes());
        assert_true(meta_bytes() <= most);
    }
}

TEST(a_request_beyond_any_address_space_changes_nothing)
{
    start("");
    char *object = rig_malloc(1, 100);
    size_t carved = LOAD(space.carved);
    for (size_t size = (size_t)1 << 47; size; size *= 2) {
        assert_null(rig_malloc(1, size));
        assert_null(rig_realloc(object, size + (size - 1)));
        assert_null(rig_allocate((struct wish){.site = 1, .size = 1, .alignment = size}));
    }
    assert_int_equal(LOAD(space.carved), carved);
    assert_int_equal(rig_live_objects(), 1);
}

static uint64_t scans_tried(void)
{
    struct cling_stats stats;
    collector_add_statistics(&stats);
    return stats.scans + stats.failed_scans;
}

static void *ask_for_a_scan(void *unused)
{
    collect_now();
    return unused;
}

/* A merge moves runs from one pool to another, with only that lock held throughout. */
TEST(a_scan_waits_while_pools_may_be_merging)
{
    start("policy=once:collect=1");
    pthread_t thread;
    in_thread(ask_for_a_scan, NULL);
    lock_acquire(&sites_lock);
    assert_int_equal(pthread_create(&thread, NULL, ask_for_a_scan, NULL), 0);
    usleep(100000);
    assert_int_equal(scans_tried(), 1);
    lock_release(&sites_lock);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(scans_tried(), 2);
}

TEST(a_call_about_to_restart_is_not_taken_for_a_transfer)
{
#ifdef __x86_64__
    start("collect=1");
    int ends[2];
    char bytes[100];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    uintptr_t in_libc = (uintptr_t)gnu_get_libc_version();
    struct user_regs_struct registers = {.orig_rax = SYS_recvfrom,
                                         .rax = SYS_recvfrom,
                                         .rdi = (uintptr_t)ends[0],
                                         .rsi = (uintptr_t)bytes,
                                         .rdx = sizeof bytes,
                                         .r10 = MSG_WAITALL,
                                         .rip = in_libc,
                                         .rcx = in_libc + 2};
    assert_false(call_mend(&registers));
    registers.rip = registers.rcx; /* now rax is a count */
    assert_true(call_mend(&registers));
#else
    skip();
#endif
}

RUN_TESTS(cmocka_unit_test(zero_scrubs_objects_of_every_size),
          cmocka_unit_test(zero_scrubs_what_realloc_leaves_where_no_purge_works),
          cmocka_unit_test(once_fails_at_its_budget_if_told_to),
          cmocka_unit_test(once_goes_on_as_site_and_leaves_its_old_addresses_dead),
          cmocka_unit_test(context_leaves_nothing_of_an_ended_threads_pools),
          cmocka_unit_test(a_scan_waits_while_pools_may_be_merging),
          cmocka_unit_test(a_call_about_to_restart_is_not_taken_for_a_transfer),
          cmocka_unit_test(a_request_beyond_any_address_space_changes_nothing))
