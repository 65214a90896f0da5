"""collect=1: withheld memory comes back once no pointer to it is left, and not before."""

import re
import signal
from pathlib import Path

import pytest
from compiler.rebuild import NULLIFY, passes, rebuild
from harness import need, run, statistics
from support.cases import EXIT_SKIP, GIB, KIB, LINK_CLING, MIB, TIB, Heap, Program, figures

PROGRAM = Program(__file__, "hidden.c", "roots.c", "hosts.c", "bounds.c", flags=LINK_CLING)
ONCE, TRAP = Heap("once"), Heap("trap")
SMALL_BUDGET = "collect=1:address_budget=32M:on_exhaustion=fail"
NOTICE = r"cling: the collector reclaims nothing while [^\n]+\n"


@pytest.mark.parametrize("case", PROGRAM.cases("roots.c"))
@pytest.mark.parametrize(
    "policy, size",
    [
        ("once", 48),
        ("once", 508 * KIB),
        ("trap", 2 * MIB),
        pytest.param("trap", 48, marks=pytest.mark.full),
    ],
)
def test_a_pointer_keeps_its_object_withheld(case, policy, size):
    Heap(policy).check(PROGRAM, case, size, options=SMALL_BUDGET)


def test_so_it_does_at_a_site_under_a_rule(tmp_path):
    rules = tmp_path / "rules"
    rules.write_text(f"version 1\nonce:{PROGRAM.path}\n")
    Heap("site").check(PROGRAM, "a_global", 48, options=f"{SMALL_BUDGET}:rules={rules}")


@pytest.mark.parametrize("case", PROGRAM.cases("hosts.c"))
@pytest.mark.parametrize("policy", ["once", "trap"])
def test_a_correct_program_notices_nothing(case, policy):
    Heap(policy).check(PROGRAM, case, options="collect=1")


def test_a_freed_object_that_is_pointed_to_leads_on_to_nothing():
    ONCE.check(PROGRAM, "a_freed_object_leads_on_to_nothing", options=SMALL_BUDGET)


@pytest.mark.parametrize("policy", ["once", "trap"])
@pytest.mark.parametrize(
    "total, size",
    [(TIB, 48 * MIB), pytest.param(TIB, MIB, marks=pytest.mark.full), (GIB, 20 * KIB)],
)
def test_any_amount_passes_through_a_small_budget(policy, total, size):
    options = "collect=1:address_budget=256M:on_exhaustion=fail:history=1000"
    counts = Heap(policy).check(PROGRAM, "pass_through", total, size, options=options, timeout=900)
    assert counts["addresses"] < 320 * MIB
    assert counts["mappings"] < 200 and 0 < counts["resident"] < 32 * MIB


def test_reclaimed_slots_serve_although_the_budget_has_no_room():
    assert ONCE.check(PROGRAM, "survivors_fill_the_budget", options=SMALL_BUDGET)["scans"] < 30


def test_requests_that_no_scan_can_help_do_not_each_cause_one():
    options = "collect=1:address_budget=32M"
    result = ONCE.run(PROGRAM, "requests_too_large_for_the_budget", options=options)
    assert result.returncode == 0 and figures(result)["scans"] < 100


def test_the_pages_that_trapping_objects_share_are_no_roots():
    TRAP.check(PROGRAM, "a_child_scans_no_freed_contents", options="collect=1")


def test_survivors_pin_little():
    without = ONCE.check(PROGRAM, "few_survive")["growth"]
    assert ONCE.check(PROGRAM, "few_survive", options="collect=1")["growth"] < without / 10


def test_the_addresses_of_ended_threads_come_back():
    assert Heap("context").run(PROGRAM, "a_thread_for_each_request").returncode != 0
    Heap("context").check(PROGRAM, "a_thread_for_each_request", options="collect=1")


@pytest.mark.parametrize("size", [256, 300 * KIB, 140 * MIB])
def test_addresses_pass_between_sites_under_a_limit(size):
    assert Heap("site").run(PROGRAM, "phases_under_a_limit", size).returncode != 0
    Heap("site").check(PROGRAM, "phases_under_a_limit", size, options="collect=1")


def test_under_nullify_they_stay_mapped():
    program = rebuild(str(Path(__file__).parent / "programs/rebuilt.c"), NULLIFY)
    case = "places_in_reclaimed_memory_can_still_be_read"
    result = passes(program, case, options="collect=1:stats=1")
    assert statistics(result.stderr)["reclaimed_bytes"] >= 300 * MIB


@pytest.mark.parametrize("policy", ["once", "trap"])
def test_dangling_bytes_are_counted_once(policy):
    counts = Heap(policy).check(PROGRAM, "dangling_bytes_are_counted_once", options="collect=1")
    assert 48 * 990 <= counts["dangling"] <= 48 * 1010 + 32 * KIB


def test_a_stale_pointer_traps_for_as_long_as_it_exists():
    result = TRAP.run(PROGRAM, "stale_read_after_the_budget_has_come_round", options=SMALL_BUDGET)
    assert result.returncode == -signal.SIGSEGV and "read of freed memory" in result.stderr


def test_a_withheld_slot_cannot_be_freed_again():
    result = ONCE.run(PROGRAM, "second_free_of_a_withheld_slot", options="collect=1")
    assert result.returncode == -signal.SIGABRT and "double free" in result.stderr


def assert_reclaims_nothing(result):
    assert result.returncode == 0 and re.fullmatch(NOTICE, result.stderr), result.stderr
    counts = figures(result)
    assert counts["reclaimed"] == 0 and counts["failed_scans"] > 1
    assert 20 < counts["served"] < 32


@pytest.mark.parametrize(
    "obstacle", ["no-descriptors", "ptrace-fails", "ptrace-kills", "reads-fail"]
)
def test_an_obstacle_is_named_once_and_on_exhaustion_applies(obstacle):
    result = ONCE.run(PROGRAM, "obstructed", obstacle, options=SMALL_BUDGET)
    if result.returncode == EXIT_SKIP:
        pytest.skip(result.stderr)
    assert_reclaims_nothing(result)


def test_so_is_a_debugger(tmp_path):
    command = [need("strace"), "-fqq", "-o", tmp_path / "trace", PROGRAM, "obstructed", "none"]
    assert_reclaims_nothing(run(command, ONCE.options(SMALL_BUDGET), preload=None))


def test_without_the_option_nothing_is_scanned():
    assert ONCE.check(PROGRAM, "ask_for_a_scan") == {"reclaimed": 0, "scans": 0}
    assert ONCE.check(PROGRAM, "ask_for_a_scan", options="collect=1")["reclaimed"] > MIB / 2
