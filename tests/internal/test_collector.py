"""The ownership model with the collector on. The test keeps pointers to some of what it frees."""

import pytest
from internal.builds import exercise

MIB = 1 << 20
# The live objects of a thread fit in these, but not all that it ever allocates.
BUDGETS = {"once": 128 * MIB, "context": 32 * MIB, "trap": 448 * MIB}


def options(policy, is_short):
    budget = f":address_budget={BUDGETS[policy]}:on_exhaustion=fail" if is_short else ""
    return f"policy={policy}:collect=1{budget}"


def test_while_addresses_are_ample_memory_stays_with_its_site(policy):
    counts = exercise("sequence", options(policy, is_short=False), steps=1500)
    assert counts["scans"] > 5 and counts["failed_scans"] == 0
    assert (counts["reuses"] > 1000) == (policy != "trap")


@pytest.mark.parametrize("policy", BUDGETS)
def test_memory_that_is_pointed_to_stays_when_addresses_are_short(policy):
    counts = exercise("sequence", options(policy, is_short=True), steps=4000)
    assert counts["reclaimed"] > 0 or policy == "context"
    assert counts["failed_scans"] == 0


def test_empty_runs_pass_to_other_pools_only_without_a_pointer():
    counts = exercise("sequence", "collect=1", steps=4000, commit_limit=96 * MIB)
    assert counts["reclaimed"] > 32 * MIB


@pytest.mark.parametrize("policy", BUDGETS)
@pytest.mark.parametrize("is_short", [False, True], ids=["ample", "short"])
def test_the_same_on_threads_that_trade_fork_and_end(policy, is_short):
    counts = exercise("threads", options(policy, is_short), steps=200, threads=2, rounds=3)
    assert counts["reclaimed"] > 0 and counts["failed_scans"] == 0


@pytest.mark.parametrize("page_size", [16384, 65536])
def test_the_same_with_large_pages(page_size):
    exercise("sequence", options("once", is_short=True), steps=1500, page_size=page_size)


def test_the_same_around_foreign_mappings():
    assert exercise("sequence", options("once", is_short=False), steps=3000, foreign=1)["occupied"]


def fail_every_call(policy, steps, **failure):
    counts = exercise("faults", f"policy={policy}:collect=1:hot_percent=0", steps=steps, **failure)
    assert counts["absorbed"] > 20


@pytest.mark.parametrize("policy", ["site", "once"])
def test_a_failed_call_loses_no_pointer(policy):
    fail_every_call(policy, steps=24, seed=4, fail_count=3)


@pytest.mark.full
@pytest.mark.parametrize("fail_count", [1, 10])
def test_the_same_over_a_longer_workload(policy, fail_count):
    fail_every_call(policy, steps=60, seed=4, fail_count=fail_count)
