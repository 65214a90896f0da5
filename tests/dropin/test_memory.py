"""Memory stays near the live data, and costs grow no faster than the work."""

import re

import pytest
from dropin.binaries import DROPIN
from harness import need
from support.cases import GIB, KIB, MIB

# Under trap, memory grows until the history of frees is full.
SHORT_HISTORY = "history=1000"

slow_under_trap = pytest.mark.full_under("trap")
counts_rss = pytest.mark.except_policy("trap", reason="RSS counts a page once for each object")


@slow_under_trap
@pytest.mark.parametrize("size", [1000, 100 * KIB])
def test_rss_falls_when_500_mb_are_freed_and_further_with_malloc_trim(cling, size):
    result = cling.check(DROPIN, "free_500_mb", size)
    assert result["freed"] < 100 * MIB
    assert result["trimmed"] < 30 * MIB


@counts_rss
def test_twelve_sites_that_fill_and_free_in_turn_share_physical_memory(cling):
    result = cling.check(DROPIN, "twelve_sites_in_turn")
    assert 53 * MIB < result["peak"] < 100 * MIB
    assert result["trimmed"] < 30 * MIB


def test_a_buffer_grown_to_256_mib_moves_little_and_has_no_doubled_peak(cling):
    result = cling.check(DROPIN, "grow_a_buffer", 256 * MIB)
    assert 256 * MIB < result["peak"] < 300 * MIB
    assert result["moved"] < 10 * 256 * MIB


def test_calloc_of_a_gigabyte_leaves_untouched_pages_untouched(cling):
    assert cling.check(DROPIN, "calloc_a_gigabyte")["peak"] < 32 * MIB


@pytest.mark.parametrize(("size", "count"), [(100, 400_000), (40 * KIB, 200_000)])
def test_freeing_every_other_object_leaves_few_mappings(cling, size, count):
    assert cling.check(DROPIN, "free_every_other_object", size, count)["mappings"] < 1000


def check_flat(result):
    assert result["resident_late"] < result["resident_early"] + 4 * MIB
    assert result["page_tables_late"] < result["page_tables_early"] + 512 * KIB
    assert result["mappings_late"] < result["mappings_early"] + 16


def test_page_tables_and_metadata_stay_flat_while_100_gb_pass_through(cling):
    check_flat(cling.check(DROPIN, "pass_through_a_tiny_live_set", 100 * GIB, 16 * MIB))


@pytest.mark.full
def test_they_stay_flat_while_100_gb_of_smaller_objects_pass_through(cling):
    case = "pass_through_a_tiny_live_set"
    check_flat(cling.check(DROPIN, case, 100 * GIB, 256 * KIB, options=SHORT_HISTORY))


def test_sparse_pools_do_not_swell_into_huge_pages(cling):
    result = cling.check(DROPIN, "collapse_sparse_pools")
    assert result["after"] < result["before"] + 4 * MIB


@counts_rss
def test_500_threads_with_an_object_from_each_of_200_sites_stay_under_64_mib(cling):
    assert cling.check(DROPIN, "five_hundred_threads_over_two_hundred_sites")["peak"] < 64 * MIB


@slow_under_trap
def test_a_producer_and_a_consumer_stay_flat(cling):
    result = cling.check(DROPIN, "produce_and_consume", options=SHORT_HISTORY)
    assert result["late"] < result["early"] + 4 * MIB


@slow_under_trap
def test_10000_short_threads_stay_flat(cling):
    result = cling.check(DROPIN, "short_threads", 10_000, options=SHORT_HISTORY)
    assert result["late"] < result["early"] + 4 * MIB


@counts_rss
def test_memory_freed_behind_an_idle_owner_is_available_to_others(cling):
    assert cling.check(DROPIN, "free_the_objects_of_an_idle_owner")["peak"] < 140 * MIB


@pytest.mark.parametrize("what", ["objects", "sites", "threads"])
def test_memory_grows_linearly(cling, what):
    small, large = (cling.check(DROPIN, f"scale_{what}", scale)["memory"] for scale in (1, 10))
    assert large < 12 * small + 2 * MIB


def instructions(heap, *arguments):
    count = [need("valgrind"), "--tool=cachegrind", "--cache-sim=no"]
    result = heap.run(*count, "--cachegrind-out-file=/dev/null", DROPIN, *arguments)
    assert result.returncode == 0, result.stderr
    return int(re.search(r"I +refs: +([\d,]+)", result.stderr)[1].replace(",", ""))


@pytest.mark.full_under("context", "once", "trap")
@pytest.mark.parametrize(
    ("case", "unit"),
    [("scale_objects", 1), ("scale_sites", 1), ("scale_threads", 1), ("grow_a_buffer", 2 * MIB)],
)
def test_instructions_grow_linearly(cling, case, unit):
    assert instructions(cling, case, 10 * unit) < 12 * instructions(cling, case, unit)
