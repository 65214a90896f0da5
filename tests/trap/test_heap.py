"""Every freed object traps, within modest memory and the kernel's limit on mappings."""

import emulator
import pytest
from harness import statistics
from support.cases import GLIBC, KIB, MIB, figures
from trap.binaries import CASES, TRAP, each_mechanism, need_markers


@each_mechanism
def test_random_operations_keep_live_objects_whole_and_make_freed_ones_trap(mechanism):
    TRAP.check(CASES, "random_operations_on_two_threads", 12_000, options=mechanism)


@emulator.measures_memory
def test_a_million_objects_fit_and_every_other_one_can_be_freed():
    need_markers()
    command = [CASES, "free_every_other_object", 1_000_000, 48, 100]
    result = TRAP.check(*command)
    assert result["trapping"] == 10_000
    assert result["mappings"] < 3000
    assert result["memory"] < 1.5 * GLIBC.check(*command)["memory"]


@pytest.mark.parametrize("size", [700, 2100, 4400, 8200])
@emulator.measures_memory
def test_objects_of_awkward_sizes_take_little_more_memory_than_on_glibc(size):
    command = [CASES, "free_every_other_object", 16 * MIB // size, size, 2]
    result = TRAP.run(*command)
    assert figures(result)["memory"] < 1.6 * GLIBC.check(*command)["memory"]


@each_mechanism
@pytest.mark.parametrize(("count", "size"), [(200_000, 48), (20_000, 100 * KIB), (4000, 64 * MIB)])
@emulator.measures_memory
@pytest.mark.without_collector("scans take memory of their own")
def test_dead_windows_give_back_their_page_tables_and_mappings(count, size, mechanism):
    result = TRAP.check(CASES, "pass_through", count, size, options=f"history=1000:{mechanism}")
    assert result["memory"] < MIB and result["mappings"] < 30


@emulator.measures_memory
def test_empty_pages_go_back_to_the_kernel_and_their_objects_still_trap():
    need_markers()
    result = TRAP.check(CASES, "free_most_of_a_large_heap")
    assert result["emptied"] < result["full"] / 6


def test_past_its_mappings_mprotect_leaves_objects_one_time_and_warns_once():
    options = "guard_markers=0:trap_mappings=500:stats=1"
    result = TRAP.run(CASES, "write_through_what_does_not_trap", options=options)
    assert result.returncode == 0, result.stderr
    seen = figures(result)
    assert 0 < seen["open"] < 1800 and seen["mappings"] < 600
    assert result.stderr.count("trap_mappings is used up") == 1
    assert statistics(result.stderr)["untrapped_objects"] >= seen["open"]
    assert seen["traps_again"]


@emulator.measures_memory
def test_past_their_mappings_markers_go_on_trapping_in_private_pages():
    need_markers()
    result = TRAP.check(CASES, "free_every_other_object", 10_000, 48, 2, options="trap_mappings=16")
    assert result["trapping"] == 5000


@pytest.mark.without_collector("no budget is ever spent")
def test_past_the_address_budget_it_goes_on_as_site_and_old_objects_still_trap():
    result = TRAP.run(CASES, "outrun_the_budget", 20_000, options="address_budget=32M")
    seen = figures(result)
    assert result.returncode == 0 and seen["served"] == 20_000
    assert 16 * MIB < seen["trapping"] * 4 * KIB <= 32 * MIB
    assert result.stderr.count("\n") == 1 and "policy=site" in result.stderr


@pytest.mark.without_collector("no budget is ever spent")
def test_past_the_address_budget_it_can_fail_instead():
    options = "address_budget=32M:on_exhaustion=fail"
    seen = TRAP.check(CASES, "outrun_the_budget", 20_000, options=options)
    assert 4000 < seen["served"] == seen["trapping"] <= 32 * MIB // (4 * KIB)


def test_locked_memory_traps_too():
    TRAP.check(CASES, "lock_memory")


def test_a_foreign_mapping_in_the_way_is_left_alone():
    TRAP.check(CASES, "meet_a_foreign_mapping")
