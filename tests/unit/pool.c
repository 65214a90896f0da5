#include "unit.h"

#include "core/free.h"
#include "pool/hot_queue.h"
#include "pool/range.h"
#include "pool/range_pages.h"
#include "pool/runs.h"
#include "site/site.h"
#include "space/purge_queue.h"
#include "thread/release.h"

static enum object_state state_at(const void *address)
{
    struct object object;
    return object_search(address, &object);
}

TEST(every_slot_size_has_a_bucket_that_the_protocol_can_count)
{
    for (size_t size = MIN_ALIGNMENT; size <= SMALL_MAX; size += MIN_ALIGNMENT) {
        struct descriptor bucket = {.blocks = bucket_blocks_for(size)};
        bucket_format(&bucket, size);
        assert_in_range(bucket.blocks, 1, BUCKET_BLOCKS_MAX);
        assert_in_range(bucket.slots, 2, min_size(BITMAP_WORDS * WORD_BITS, PENDING_MASK));
        assert_true(bucket_crowded_above(&bucket) > 0);
    }
}

TEST(a_lookup_tells_live_freed_unissued_and_foreign_apart)
{
    start("");
    warm_up(1, 48);
    char *kept = rig_malloc(1, 48);
    char *freed = rig_malloc(1, 48);
    rig_free(freed);
    struct object object;
    assert_int_equal(object_find(kept + 47, &object), OBJECT_LIVE);
    assert_ptr_equal(object.start, kept);
    assert_int_equal(state_at(freed), OBJECT_FREED);
    assert_int_equal(state_at(kept + 300 * 48), OBJECT_NEVER_ISSUED);
    assert_int_equal(state_at(&object), OBJECT_FOREIGN);
}

TEST(freed_memory_holds_nothing_of_the_allocators)
{
    start("hot_percent=1000");
    for (size_t size = 16; size <= 128 * KIB; size *= 2) {
        warm_up(size, size);
        char *objects[4];
        for (size_t i = 0; i < COUNT_OF(objects); i++)
            objects[i] = memset(rig_malloc(size, size), 1, size);
        for (size_t i = 1; i < COUNT_OF(objects); i++) {
            rig_free(objects[i]);
            assert_memory_equal(objects[i], objects[0], size);
            memset(objects[i], 0xff, size);
        }
        rig_verify();
        char *zeroed = rig_allocate((struct wish){.site = size, .size = size, .zero = true});
        assert_null(memchr(zeroed, 0xff, size));
    }
}

static char *take_pages(uintptr_t site, size_t size)
{
    struct wish wish = {.site = site, .size = size, .alignment = SMALL_PAGE};
    return memset(rig_allocate(wish), 1, size);
}

TEST(an_empty_run_is_hot_then_cold_and_always_its_pools)
{
    start("");
    const size_t size = 512 * KIB;
    char *object = take_pages(1, size);
    rig_free(object);
    assert_int_equal(hot_queue_bytes(), size);
    assert_int_equal(resident_pages(object, size), size / SMALL_PAGE);
    assert_true(pools_trim(0));
    assert_int_equal(resident_pages(object, size), 0);
    assert_int_equal(descriptor_kind(descriptor_at(object)), KIND_COLD);
    assert_int_equal(state_at(object), OBJECT_FREED);
    assert_ptr_not_equal(take_pages(2, size), object);
    assert_ptr_equal(take_pages(1, size), object);
}

/* Fills and frees `count` MiB. */
static void swing(uintptr_t site, size_t count)
{
    static char *objects[4096];
    for (size_t i = 0; i < count * 32; i++)
        objects[i] = rig_malloc(site, SMALL_MAX);
    for (size_t i = 0; i < count * 32; i++)
        rig_free(objects[i]);
}

TEST(a_program_that_keeps_coming_back_to_its_peak_keeps_its_pages)
{
    start("");
    swing(1, 100);
    assert_in_range(hot_queue_bytes(), 30 * MIB, 34 * MIB);
    swing(1, 100);
    assert_true(hot_queue_bytes() > 95 * MIB);
}

TEST(hot_runs_make_way_for_a_new_peak)
{
    start("");
    swing(1, 20);
    assert_true(hot_queue_bytes() > 19 * MIB);
    for (size_t i = 0; i < (size_t)20 * 32; i++)
        rig_malloc(2, SMALL_MAX);
    assert_true(hot_queue_bytes() < 2 * MIB);
}

TEST(hot_runs_expire_unless_they_are_used)
{
    start("");
    swing(1, 10);
    TALLY(kernel.milliseconds, HOT_MILLISECONDS / 2);
    swing(1, 4);
    TALLY(kernel.milliseconds, HOT_MILLISECONDS / 2);
    pools_expire();
    assert_in_range(hot_queue_bytes(), 3 * MIB, 4 * MIB);
    TALLY(kernel.milliseconds, HOT_MILLISECONDS);
    pools_expire();
    assert_int_equal(hot_queue_bytes(), 0);
}

TEST(cold_runs_merge_give_up_their_descriptors_and_come_back_in_place)
{
    start("");
    swing(1, 100);
    core_trim(0);
    size_t carved = LOAD(space.carved);
    size_t descriptors = carved / BLOCK_SIZE * sizeof(struct descriptor);
    assert_true(resident_pages(space.descriptors, descriptors) < 8);
    rig_verify();
    swing(1, 100);
    assert_int_equal(LOAD(space.carved), carved);
}

TEST(pools_with_few_objects_share_a_page)
{
    start("");
    warm_up(1, 64);
    warm_up(2, 64);
    char *first = rig_malloc(1, 64);
    char *second = rig_malloc(2, 64);
    assert_true(descriptor_is_small(descriptor_at(first)));
    assert_ptr_not_equal(descriptor_at(first)->pool, descriptor_at(second)->pool);
    assert_int_equal(first - second, SMALL_BLOCK_SIZE);
}

static void *release_once(void *object)
{
    REQUIRE(object_release(object, NULL), "a live object could not be freed");
    return NULL;
}

static void *fail_to_release(void *object)
{
    REQUIRE(!object_release(object, NULL), "an object was freed twice");
    return NULL;
}

TEST(a_merge_leaves_no_moment_at_which_a_slot_can_be_freed_again)
{
    start("");
    warm_up(1, 64);
    rig_malloc(1, 64);
    struct object object;
    assert_int_equal(object_find(rig_malloc(1, 64), &object), OBJECT_LIVE);
    in_thread(release_once, &object);
    bucket_merge(object.head);
    in_thread(fail_to_release, &object); /* as a thread that looked just before the merge ended */
}

TEST(calloc_clears_a_stale_write_to_a_cold_range)
{
    start("hot_percent=0");
    char *object = rig_malloc(1, MIB);
    rig_free(object);
    object[MIB / 2] = 1;
    assert_ptr_equal(rig_allocate((struct wish){.site = 1, .size = MIB, .zero = true}), object);
    assert_int_equal(object[MIB / 2], 0);
}

TEST(a_one_time_page_goes_with_its_last_slot)
{
    start("");
    char *objects[4];
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        objects[i] = memset(once_allocate(SITE_SINGLE, KIB, false), 1, KIB);
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        assert_int_equal(resident_pages(objects[0], SMALL_PAGE), 1);
        assert_true(once_free(descriptor_at(objects[0]), i));
        assert_false(once_free(descriptor_at(objects[0]), i));
        purge_queue_flush();
    }
    assert_int_equal(resident_pages(objects[0], SMALL_PAGE), 0);
    assert_ptr_equal(once_allocate(SITE_SINGLE, KIB, false), objects[3] + KIB);
}

static bool range_free(struct descriptor *range)
{
    bool was_live = range_end(range);
    range_return(range);
    return was_live;
}

static struct pool *aligned_pool(size_t size)
{
    return pool_create(SITE_SINGLE, POLICY_SITE, (struct shape){size, BLOCK_SIZE}, NULL);
}

TEST(a_retired_pools_runs_die_as_they_empty)
{
    start("");
    struct pool *pool = aligned_pool(64 * KIB);
    struct descriptor *empty = descriptor_at(range_allocate(pool, 64 * KIB, false, 0));
    struct descriptor *live = descriptor_at(range_allocate(pool, 64 * KIB, false, 0));
    assert_true(range_free(empty));
    pool_retire(pool);
    purge_queue_flush();
    assert_int_equal(descriptor_kind(empty), KIND_DEAD);
    assert_int_equal(descriptor_kind(live), KIND_RANGE);
    assert_true(range_free(live));
    purge_queue_flush();
    assert_int_equal(empty->blocks, 128 * KIB / BLOCK_SIZE);
}

/* A move that is never mended counts for ever against the few that may stand. */
TEST(a_retired_pool_mends_the_moves_into_its_ranges)
{
    start("");
    const size_t size = 256 * KIB;
    struct pool *pool = aligned_pool(size);
    char *source = memset(range_allocate(pool, size, false, 0), 1, size);
    struct descriptor *target = descriptor_at(range_allocate(pool, size, false, 0));
    assert_true(range_transfer(target, descriptor_at(source), size));
    range_free(descriptor_at(source));
    if (LOAD(kernel.moves) == 0)
        skip();
    pool_retire(pool);
    range_free(target);
    assert_int_equal(LOAD(kernel.renewals), 1);
}

RUN_TESTS(cmocka_unit_test(every_slot_size_has_a_bucket_that_the_protocol_can_count),
          cmocka_unit_test(a_lookup_tells_live_freed_unissued_and_foreign_apart),
          cmocka_unit_test(freed_memory_holds_nothing_of_the_allocators),
          cmocka_unit_test(an_empty_run_is_hot_then_cold_and_always_its_pools),
          cmocka_unit_test(a_program_that_keeps_coming_back_to_its_peak_keeps_its_pages),
          cmocka_unit_test(hot_runs_make_way_for_a_new_peak),
          cmocka_unit_test(hot_runs_expire_unless_they_are_used),
          cmocka_unit_test(cold_runs_merge_give_up_their_descriptors_and_come_back_in_place),
          cmocka_unit_test(pools_with_few_objects_share_a_page),
          cmocka_unit_test(a_merge_leaves_no_moment_at_which_a_slot_can_be_freed_again),
          cmocka_unit_test(calloc_clears_a_stale_write_to_a_cold_range),
          cmocka_unit_test(a_one_time_page_goes_with_its_last_slot),
          cmocka_unit_test(a_retired_pools_runs_die_as_they_empty),
          cmocka_unit_test(a_retired_pool_mends_the_moves_into_its_ranges))
