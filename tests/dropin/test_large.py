"""Large objects: where they lie, and what the program does to their mappings."""

import pytest
from support.cases import GLIBC, KIB, MIB, SITE, Program

LARGE = Program(__file__, "large.c")
CHANGES = ["a_protection", "a_lock", "being_hidden_from_children"]


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_its_mapping_ends_with_an_object_that_glibc_would_unmap(heap, change):
    heap.check(LARGE, f"{change}_ends_with_its_object", 40 * MIB)


@pytest.mark.parametrize("options", ["", "zero=1"])
@pytest.mark.parametrize("change", CHANGES)
def test_it_ends_with_a_smaller_object_too(change, options):
    SITE.check(LARGE, f"{change}_ends_with_its_object", 2 * MIB, options=options)


def test_one_locked_page_stops_neither_purging_nor_moving():
    result = SITE.check(LARGE, "one_locked_page_stops_neither_purging_nor_moving")
    assert result["locked"] == 0
    assert result["faults"] < 100


def test_only_objects_of_megabytes_are_left_to_the_setting_for_huge_pages():
    SITE.check(LARGE, "ask_for_huge_pages")


@pytest.mark.parametrize("size", [48 * KIB, 60 * KIB, 256 * KIB, MIB, 5 * MIB])
def test_arrays_of_one_size_do_not_share_cache_sets(size):
    assert SITE.check(LARGE, "count_cache_conflicts", size)["most"] <= 8


def test_pages_that_move_to_another_site_are_cleared_first():
    case = "moved_pages_carry_nothing_to_another_site"
    assert GLIBC.run(LARGE, case).returncode != 0
    result = SITE.check(LARGE, case)
    assert result["peak"] < 14 * MIB
    assert result["faults"] < 12_000


def test_memory_that_was_kept_for_swings_goes_back_when_they_end():
    result = SITE.check(LARGE, "shrink_for_good")
    assert result["at_once"] > 80 * MIB
    assert result["later"] <= 10 * MIB
