"""sample=N. The choice is random; each bound lies over six standard deviations from the mean."""

import signal

import pytest
from support.cases import MIB, SITE
from trap.binaries import CASES, each_mechanism, stacks

not_under_trap = pytest.mark.except_policy("trap", reason="every object traps")


@not_under_trap
def test_about_one_object_in_n_traps_on_every_thread(cling):
    result = cling.check(CASES, "one_busy_site", 50_000, options="sample=100")
    assert 400 < result["main"] < 620 and 400 < result["other"] < 620


def test_none_traps_by_default():
    assert SITE.check(CASES, "one_busy_site", 5000) == {"main": 0, "other": 0}


@not_under_trap
@each_mechanism
def test_a_sampled_object_gets_the_full_report(cling, mechanism):
    result = cling.run(CASES, "stale_write", 48, 8, options=f"sample=1:{mechanism}")
    assert result.returncode == -signal.SIGSEGV
    assert "at offset 8 in an object of 48 bytes" in result.stderr
    assert len(stacks(result.stderr)) == 3


def test_forked_workers_sample_different_requests():
    firsts = SITE.check(CASES, "forked_workers", options="sample=2000")
    assert len(firsts) == 8 and len(set(firsts.values())) >= 5


def test_rare_sites_are_not_drowned_by_a_busy_one():
    # By their number of objects alone, about three of the 1,000 would be seen.
    result = SITE.check(CASES, "rare_sites_beside_a_busy_one", options="sample=5000")
    assert result["sites_seen"] > 105


@pytest.mark.parametrize("sites", [1, 1000])
def test_sampled_objects_stay_within_a_fixed_budget(sites):
    sampled = SITE.check(CASES, "hoard", sites, options="sample=1")
    assert sampled["memory"] < SITE.check(CASES, "hoard", sites)["memory"] + 3 * MIB


def test_a_site_that_never_frees_leaves_room_for_others():
    assert SITE.check(CASES, "hoard", 1, options="sample=1")["others_trap"]


@not_under_trap
def test_realloc_moves_objects_into_and_out_of_trapping_pages(cling):
    cling.check(CASES, "grow_and_shrink", options="sample=3")
