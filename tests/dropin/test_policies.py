"""What policy=once and policy=context promise beyond the default."""

import signal

import pytest
from dropin.binaries import BUDGET_NOTICE, DROPIN
from dropin.test_memory import check_flat
from harness import statistics
from support.cases import GIB, KIB, MIB, SITE, TIB, Heap, figures

ONCE = Heap("once")
CONTEXT = Heap("context")
BUDGET = 64 * MIB
each_size = pytest.mark.parametrize("size", [16 * KIB, 100 * KIB])


def test_once_hands_out_no_address_twice():
    assert SITE.check(DROPIN, "count_reused_addresses")["overlaps"] > 0
    assert ONCE.check(DROPIN, "count_reused_addresses")["overlaps"] == 0


@pytest.mark.parametrize("size", [48, 5000, 100 * KIB])
def test_once_catches_a_double_free_however_late(size):
    result = ONCE.run(DROPIN, "free_again_much_later", size)
    assert result.returncode == -signal.SIGABRT
    assert result.stderr.startswith(f"cling: double free of {figures(result)['address']:#x}")


def test_once_stays_flat_while_a_terabyte_passes_through():
    check_flat(ONCE.check(DROPIN, "pass_through_a_tiny_live_set", TIB, 64 * MIB))


def test_once_stays_flat_while_small_objects_pass_through():
    check_flat(ONCE.check(DROPIN, "pass_through_a_tiny_live_set", GIB, 16 * KIB))


@pytest.mark.full
def test_once_stays_flat_while_a_terabyte_of_smaller_objects_passes_through():
    command = [DROPIN, "pass_through_a_tiny_live_set", TIB, MIB]
    check_flat(ONCE.check(*command, timeout=900))


def test_once_keeps_only_the_survivors_pages_resident():
    result = ONCE.check(DROPIN, "leave_one_survivor_per_block")
    assert result["memory"] < result["survivor_pages"] * 4 * KIB + 8 * MIB
    assert result["mappings"] < 100


def outrun(size, options):
    count = 2 * BUDGET // size
    options = f"address_budget={BUDGET // MIB}M:{options}"
    result = ONCE.run(DROPIN, "outrun_the_budget", size, count, options=options)
    assert result.returncode == 0, result.stderr
    return count, figures(result), result.stderr


@each_size
def test_once_continues_as_site_in_fresh_addresses_past_its_budget_and_says_so_once(size):
    count, result, stderr = outrun(size, "")
    assert result["served"] == count
    assert BUDGET // 2 < result["never_reused"] * size < 1.1 * BUDGET
    assert result["crossings"] == 0
    assert stderr == BUDGET_NOTICE


@each_size
def test_once_can_fail_with_enomem_past_its_budget_instead(size):
    _, result, _ = outrun(size, "on_exhaustion=fail")
    assert BUDGET // 2 < result["served"] * size <= BUDGET
    assert result["never_reused"] == result["served"]


@pytest.mark.parametrize("policy", ["once", "trap"])
@pytest.mark.without_collector("no budget is ever spent")
def test_large_requests_do_not_spend_the_budget_of_small_ones(policy):
    options = f"policy={policy}:address_budget=64M"
    result = SITE.run(DROPIN, "reuse_after_huge_requests", 4 * MIB, 100, 48, options=options)
    assert (figures(result), result.stderr) == ({"reuses": 0}, BUDGET_NOTICE)


@pytest.mark.parametrize("policy", ["once", "trap"])
@pytest.mark.parametrize("size", [48, 100 * KIB, MIB])
def test_a_request_beyond_the_budget_is_announced_and_changes_nothing_for_others(policy, size):
    options = f"policy={policy}:address_budget=256M"
    result = SITE.run(DROPIN, "reuse_after_huge_requests", 300 * MIB, 3, size, options=options)
    assert figures(result) == {"reuses": 0}
    assert result.stderr == (
        "cling: a request is too large for the address budget; such objects get policy=site\n"
    )


def context_statistics(*arguments, options=""):
    result = CONTEXT.run(DROPIN, *arguments, options=f"stats=1:{options}")
    assert result.returncode == 0, result.stderr
    return statistics(result.stderr)


def test_context_keeps_pools_and_metadata_bounded_under_recursion_and_deep_stacks():
    few, many = context_statistics("recurse", 12, 100), context_statistics("recurse", 17, 10_000)
    assert 0 < many["pools"] <= few["pools"] + 8
    assert many["metadata_bytes"] <= few["metadata_bytes"] + 64 * KIB


def test_context_retires_the_pools_of_ended_threads():
    few, many = (context_statistics("short_threads", count) for count in (300, 3000))
    assert many["pools"] >= few["pools"] + 2700
    assert many["metadata_bytes"] <= few["metadata_bytes"] + 64 * KIB


def test_site_limit_bounds_contexts_that_multiply_with_depth():
    result = context_statistics("recurse", 16, 0, options="context_depth=16:site_limit=1000")
    assert result["sites"] <= 1000 and result["sites_over_limit"] > 0


@pytest.mark.without_collector("slots come back with their contents")
def test_pages_that_move_on_under_once_are_cleared_and_leave_few_mappings():
    brief = ONCE.check(DROPIN, "one_busy_site", 1 << 30)
    assert brief["dirty"] == 0 and brief["mappings"] < 200
    assert brief["faults"] < 2 * GIB // 4096 // 2
    surviving = ONCE.check(DROPIN, "one_busy_site", 601)
    assert surviving["dirty"] == 0 and surviving["mappings"] < 2200
