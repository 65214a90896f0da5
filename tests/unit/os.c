#include "unit.h"

#include "os/lock.h"
#include "os/options.h"
#include "os/process.h"
#include "os/vm.h"

#include <pthread.h>
#include <sched.h>

#define INCREMENTS 20000

static size_t complaints;
static struct lock lock;
static size_t counter;

static void count_complaint(struct text *line)
{
    (void)line;
    complaints++;
}

static struct options parse(const char *string)
{
    struct options result;
    options_set_defaults(&result);
    options_parse(&result, string, count_complaint);
    return result;
}

TEST(options_take_suffixes_quotes_and_either_separator)
{
    struct options result = parse("address_budget=3G,log_path='a:b':policy=once:zero=yes");
    assert_int_equal(result.address_budget, 3 * GIB);
    assert_string_equal(result.log_path, "a:b");
    assert_int_equal(result.policy, POLICY_ONCE);
    assert_int_equal(result.zero, 1);
    assert_int_equal(complaints, 0);
}

TEST(a_bad_option_changes_nothing)
{
    struct options usual = parse("");
    struct options result = parse("unwind_depth=33:address_budget=16777216T:pools=2:policy=onc:x=1:"
                                  "site_limit=18446744073709551617");
    assert_int_equal(complaints, 6);
    assert_memory_equal(&result, &usual, sizeof usual);
}

static void *increment(void *unused)
{
    for (size_t i = 0; i < INCREMENTS; i++) {
        lock_acquire(&lock);
        size_t seen = counter;
        if (i % 1024 == 0)
            sched_yield();
        counter = seen + 1;
        lock_release(&lock);
    }
    return unused;
}

TEST(a_lock_excludes_and_wakes)
{
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, increment, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(counter, COUNT_OF(threads) * INCREMENTS);
}

TEST(the_forking_thread_passes_through_its_locks)
{
    in_thread(increment, NULL);
    lock_take(&lock);
    lock_begin_fork();
    increment(NULL);
    assert_int_not_equal(LOAD(lock.state), LOCK_FREE);
    lock_end_fork();
    lock_give(&lock);
    assert_int_equal(LOAD(lock.state), LOCK_FREE);
}

static char *filled_mapping(size_t size)
{
    vm_start();
    char *mapping = vm_map(size);
    assert_non_null(mapping);
    return memset(mapping, 1, size);
}

TEST(a_purge_spares_the_pages_that_it_covers_in_part)
{
    kernel.page_size = 64 * KIB;
    char *pages = filled_mapping(192 * KIB);
    assert_true(vm_purge(pages + 16 * KIB, 160 * KIB));
    assert_int_equal(pages[64 * KIB - 1], 1);
    assert_int_equal(pages[64 * KIB], 0);
    assert_int_equal(pages[128 * KIB], 1);
}

static void expect_exact_zeroing(void)
{
    char *pages = filled_mapping(64 * KIB);
    vm_zero(pages + 100, 40000);
    for (size_t at = 0; at < 64 * KIB; at++)
        assert_int_equal(pages[at], at < 100 || at >= 40100);
}

TEST(zeroing_is_exact_whether_or_not_a_purge_works)
{
    expect_exact_zeroing();
    kernel.is_old = kernel.is_locked = true;
    expect_exact_zeroing();
}

TEST(a_reset_gives_zeros_where_no_purge_works)
{
    kernel.is_old = kernel.is_locked = true;
    char *pages = filled_mapping(128 * KIB);
    assert_false(vm_purge(pages, 128 * KIB));
    vm_reset(pages, 128 * KIB);
    assert_null(memchr(pages, 1, 128 * KIB));
}

TEST(mapping_at_an_address_replaces_nothing)
{
    char *page = filled_mapping(SMALL_PAGE);
    assert_int_equal(vm_map_at(page, SMALL_PAGE), VM_OCCUPIED);
    kernel.is_old = true;
    assert_int_equal(vm_map_at(page, SMALL_PAGE), VM_OCCUPIED);
    assert_int_equal(page[0], 1);
    assert_int_equal(LOAD(kernel.committed), SMALL_PAGE);
}

TEST(without_getrandom_each_placement_still_differs)
{
    kernel.is_old = true;
    uint64_t first = process_random();
    assert_true(process_random() - first + GIB > 2 * GIB);
}

RUN_TESTS(cmocka_unit_test(without_getrandom_each_placement_still_differs),
          cmocka_unit_test(options_take_suffixes_quotes_and_either_separator),
          cmocka_unit_test(a_bad_option_changes_nothing),
          cmocka_unit_test(a_lock_excludes_and_wakes),
          cmocka_unit_test(the_forking_thread_passes_through_its_locks),
          cmocka_unit_test(a_purge_spares_the_pages_that_it_covers_in_part),
          cmocka_unit_test(zeroing_is_exact_whether_or_not_a_purge_works),
          cmocka_unit_test(a_reset_gives_zeros_where_no_purge_works),
          cmocka_unit_test(mapping_at_an_address_replaces_nothing))
