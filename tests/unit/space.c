#include "unit.h"

#include "pool/object.h"
#include "space/meta.h"
#include "space/purge.h"
#include "space/purge_queue.h"

static void start_space(void)
{
    vm_start();
    space_start();
}

TEST(a_run_is_aligned_and_what_it_skips_is_dead)
{
    start_space();
    struct descriptor *first = space_carve(1, 2 * MIB);
    struct descriptor *second = space_carve(3, 2 * MIB);
    assert_true(is_aligned((uintptr_t)descriptor_start(first), 2 * MIB));
    assert_ptr_equal(descriptor_start(second), descriptor_start(first) + 2 * MIB);
    assert_ptr_equal(descriptor_at(descriptor_start(second) + BLOCK_SIZE - 1), second);
    assert_int_equal(descriptor_kind(first + 1), KIND_DEAD);
    assert_int_equal(LOAD(second[2].back), 2);
}

TEST(dead_runs_merge_and_are_never_carved_again)
{
    start_space();
    struct descriptor *runs[3];
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        runs[i] = space_carve(i + 1, 1);
    space_mark_dead(runs[0], 1);
    space_mark_dead(runs[2], 3);
    space_mark_dead(runs[1], 2);
    assert_int_equal(descriptor_kind(runs[0]), KIND_DEAD);
    assert_int_equal(runs[0]->blocks, 6);
    assert_int_equal(descriptor_kind(runs[2]), KIND_NONE);
    assert_ptr_equal(space_carve(1, 1), runs[0] + 6);
}

TEST(a_dead_span_gives_back_its_descriptors)
{
    start_space();
    const size_t blocks = 4096;
    for (size_t i = 0; i < blocks; i++)
        purge_queue_add_run(space_carve(1, 1));
    purge_queue_flush();
    assert_in_range(resident_pages(space.descriptors, blocks * sizeof(struct descriptor)), 1, 2);
}

TEST(a_sealed_span_stays_reserved_and_reads_as_zero)
{
    start_space();
    struct descriptor *run = space_carve(2 * GIB / BLOCK_SIZE, 1);
    char *middle = descriptor_start(run) + GIB;
    *middle = 1;
    purge_queue_add_run(run);
    purge_queue_flush();
    assert_int_equal(*middle, 0);
    assert_false(kernel_plant_foreign(middle));
}

TEST(a_foreign_mapping_ends_up_in_a_gap)
{
    start_space();
    space_carve(1, 1);
    char *obstacle = space.base + space_mapped() + MIB;
    assert_true(kernel_plant_foreign(obstacle));
    char *run = descriptor_start(space_carve(8 * MIB / BLOCK_SIZE, 1));
    assert_true(run > obstacle);
    memset(run, 0, 8 * MIB);
    struct object object;
    assert_int_equal(object_search(obstacle, &object), OBJECT_FOREIGN);
    kernel_check_foreign();
}

TEST(the_heap_starts_elsewhere_if_its_place_is_taken)
{
    start_space();
    char *first_choice = space.base;
    assert_true(kernel_plant_foreign(first_choice));
    assert_non_null(space_carve(1, 1));
    assert_ptr_not_equal(space.base, first_choice);
    kernel_check_foreign();
}

TEST(the_heap_ends_at_its_capacity_and_does_not_wrap)
{
    kernel.address_bits = 39;
    start_space();
    size_t runs = 0;
    while (runs < 1000 && space_carve(GIB / BLOCK_SIZE, 1))
        runs++;
    assert_int_equal(runs, space.capacity / GIB - 1);
    assert_non_null(space_carve(1, 1));
}

TEST(a_batch_sorts_and_merges_its_extents)
{
    char memory[100];
    struct pages extents[4];
    struct purge_batch batch = PURGE_BATCH_IN(extents);
    purge_batch_add(&batch, memory + 80, 10);
    purge_batch_add(&batch, memory + 10, 10);
    purge_batch_add(&batch, memory + 40, 10);
    assert_int_equal(batch.count, 3);
    purge_batch_add(&batch, memory + 20, 25);
    assert_int_equal(batch.count, 2);
    assert_ptr_equal(batch.extents[0].start, memory + 10);
    assert_int_equal(batch.extents[0].size, 40);
    assert_ptr_equal(batch.extents[1].start, memory + 80);
}

TEST(metadata_comes_back_zeroed_aligned_and_counted)
{
    vm_start();
    for (size_t size = CACHE_LINE; size <= MIB; size *= 2) {
        meta_free(memset(meta_allocate(size), 1, size));
        char *piece = meta_allocate(size);
        assert_true(is_aligned((uintptr_t)piece, CACHE_LINE));
        assert_null(memchr(piece, 1, size));
        assert_int_equal(meta_bytes(), size);
        meta_free(piece);
    }
}

RUN_TESTS(cmocka_unit_test(a_run_is_aligned_and_what_it_skips_is_dead),
          cmocka_unit_test(dead_runs_merge_and_are_never_carved_again),
          cmocka_unit_test(a_dead_span_gives_back_its_descriptors),
          cmocka_unit_test(a_sealed_span_stays_reserved_and_reads_as_zero),
          cmocka_unit_test(a_foreign_mapping_ends_up_in_a_gap),
          cmocka_unit_test(the_heap_starts_elsewhere_if_its_place_is_taken),
          cmocka_unit_test(the_heap_ends_at_its_capacity_and_does_not_wrap),
          cmocka_unit_test(a_batch_sorts_and_merges_its_extents),
          cmocka_unit_test(metadata_comes_back_zeroed_aligned_and_counted))
