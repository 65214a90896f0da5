"""policy=context: what it keeps apart that policy=site cannot, and that it stays bounded."""

import pytest
from harness import run, statistics
from isolation.shapes import (
    BUILDS,
    LARGE,
    SMALL,
    build,
    cases_with,
    driver,
    ledgers,
    parse_counts,
)

CONTEXT = "policy=context"


def contexts(pattern, scale):
    program = build("gcc-O2", ["contexts.c"], driver("ledger.c"))
    result = run([program, pattern, scale], f"{CONTEXT}:stats=1")
    assert result.returncode == 0, result.stderr
    return parse_counts(result.stdout)["ledger"] | statistics(result.stderr)


@pytest.mark.parametrize("name", BUILDS)
@pytest.mark.parametrize("shape", ["handle", "out_parameter_one_size"])
def test_a_helper_that_stores_its_allocation_is_told_apart_by_its_callers(shape, name):
    assert cases_with("shared", ledgers(shape, name, "policy=site"))
    result = ledgers(shape, name, CONTEXT)
    assert cases_with("shared", result) == []
    assert cases_with("reused", result)


@pytest.mark.parametrize("size", [SMALL, LARGE])
def test_one_call_stack_on_two_threads_is_two_contexts_even_after_the_first_ends(size):
    cases = [f"successive:{size}"]
    assert cases_with("shared", ledgers("one_site", options="policy=site", cases=cases)) == cases
    result = ledgers("one_site", options=CONTEXT, cases=cases)
    assert cases_with("shared", result) == []
    assert cases_with("reused", result) == cases


@pytest.mark.parametrize("depth", [2, 3, 4, 5])
def test_context_depth_is_the_number_of_callers_told_apart(depth):
    options = f"{CONTEXT}:context_depth={depth}"
    assert cases_with("shared", ledgers(f"handle_{depth}", options=options)) == []
    assert cases_with("shared", ledgers(f"handle_{depth + 1}", options=options))


def test_the_default_depth_is_four():
    assert cases_with("shared", ledgers("handle_4", options=CONTEXT)) == []
    assert cases_with("shared", ledgers("handle_5", options=CONTEXT))


def test_a_helper_that_meets_its_other_sizes_late_still_counts_as_a_wrapper():
    result = contexts("late_sizes", 500)
    assert result["shared"] == 0 and result["reused"] > 0


def test_a_contexts_first_objects_are_one_time_and_later_ones_are_reused():
    assert contexts("loop", 8)["reused"] == 0
    assert contexts("loop", 2000)["reused"] > 1500


@pytest.mark.parametrize(("pattern", "scale", "larger"), [("tree", 11, 15), ("chain", 500, 20000)])
def test_recursion_does_not_multiply_pools(pattern, scale, larger):
    before, after = contexts(pattern, scale), contexts(pattern, larger)
    assert after["objects"] > 10 * before["objects"]
    assert after["pools"] <= before["pools"] + 16
    assert after["metadata_bytes"] <= before["metadata_bytes"] + 256 * 1024
    assert after["reused"] > 0.9 * after["objects"]


def test_threads_that_come_and_go_leave_little_behind():
    before, after = contexts("threads", 500), contexts("threads", 4000)
    assert after["resident_bytes"] <= before["resident_bytes"] + 1024 * 1024
    assert after["metadata_bytes"] <= before["metadata_bytes"] + 256 * 1024
