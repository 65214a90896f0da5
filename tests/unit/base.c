#include "unit.h"

#include "base/list.h"
#include "base/size_class.h"
#include "base/text.h"

TEST(a_size_gets_the_smallest_class_that_holds_it)
{
    size_classes_start();
    for (size_t size = 1; size <= SMALL_MAX; size++) {
        unsigned index = size_class(size);
        assert_in_range(size, size_class_limit(index - 1) + 1, size_class_limit(index));
        assert_int_equal(size_class_of_small(size), index);
    }
    assert_int_equal(size_class(0), 1);
    assert_int_equal(size_class_of_small(0), 1);
    assert_int_equal(size_class(SMALL_MAX), SMALL_CLASSES - 1);
}

TEST(large_classes_meet_at_their_limits)
{
    for (unsigned index = SMALL_CLASSES; size_class_limit(index) <= (size_t)1 << 57; index++) {
        assert_int_equal(size_class(size_class_limit(index)), index);
        assert_int_equal(size_class(size_class_limit(index) + 1), index + 1);
    }
}

TEST(a_class_keeps_the_alignment_of_its_sizes)
{
    for (size_t alignment = MIN_ALIGNMENT; alignment <= SMALL_MAX; alignment *= 2)
        for (size_t size = alignment; size <= SMALL_MAX; size += alignment)
            assert_true(is_aligned(size_class_limit(size_class(size)), alignment));
}

TEST(powers_of_two_round_up)
{
    assert_int_equal(power_of_two_above(0), 1);
    for (size_t power = 4; power; power *= 2) {
        assert_int_equal(power_of_two_above(power / 2 + 1), power);
        assert_int_equal(power_of_two_above(power), power);
    }
}

TEST(a_list_keeps_its_order_when_it_is_moved)
{
    struct link links[3];
    struct list list = {0};
    list_append(&list, &links[1]);
    list_prepend(&list, &links[0]);
    list_append(&list, &links[2]);
    struct list moved = list;
    list_remove(&moved, &links[0]);
    assert_ptr_equal(moved.first, &links[1]);
    assert_ptr_equal(list_next(&moved, &links[1]), &links[2]);
    assert_null(list_next(&moved, &links[2]));
    list_remove(&moved, &links[2]);
    list_remove(&moved, &links[1]);
    assert_null(moved.first);
}

TEST(text_holds_the_largest_numbers_and_no_control_character)
{
    char buffer[64];
    struct text text = TEXT_IN(buffer);
    text_add_decimal(&text, UINT64_MAX);
    text_add_printable(&text, "\n \x7f", 3);
    text_add_hex(&text, UINT64_MAX);
    assert_string_equal(buffer, "18446744073709551615? ?0xffffffffffffffff");
}

TEST(text_that_does_not_fit_is_cut)
{
    char buffer[5];
    struct text text = TEXT_IN(buffer);
    text_add(&text, "abcdefgh");
    assert_string_equal(buffer, "abcd");
    assert_true(text_is_full(&text));
}

RUN_TESTS(cmocka_unit_test(a_size_gets_the_smallest_class_that_holds_it),
          cmocka_unit_test(large_classes_meet_at_their_limits),
          cmocka_unit_test(a_class_keeps_the_alignment_of_its_sizes),
          cmocka_unit_test(powers_of_two_round_up),
          cmocka_unit_test(a_list_keeps_its_order_when_it_is_moved),
          cmocka_unit_test(text_holds_the_largest_numbers_and_no_control_character),
          cmocka_unit_test(text_that_does_not_fit_is_cut))
