"""on_trap=continue: one report for each bug, a count of the rest, and no harm to other objects."""

import signal

import emulator
import pytest
from harness import EMULATED, statistics
from support.cases import EXIT_SKIP, KIB, MIB, SITE, figures
from trap.binaries import CASES, TRAP, each_mechanism, stacks

OLD = 0x22
OPEN_OBJECTS = 1024


def survive(*arguments, options="", heap=TRAP):
    """The case's figures and the library's statistics."""
    result = heap.run(CASES, *arguments, options=f"on_trap=continue:stats=1:{options}")
    if result.returncode == EXIT_SKIP:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr
    counts = statistics(result.stderr)
    assert counts["stale_objects"] == counts["stale_reports"] + counts["stale_repeats"]
    return figures(result) | counts | {"text": result.stderr}


@each_mechanism
@pytest.mark.parametrize(("size", "contents"), [(48, OLD), (3000, OLD), (6000, 0), (5 * MIB, 0)])
def test_an_object_is_reported_once_and_is_then_usable(size, contents, mechanism):
    result = survive("use_whole_object", size, contents, options=mechanism)
    assert result["stale_objects"] == result["text"].count("read of freed memory") == 1
    assert len(stacks(result["text"])) == 3 and "the program continues" in result["text"]


@each_mechanism
def test_so_is_a_sample(mechanism):
    result = survive("use_whole_object", 48, OLD, options=f"sample=1:{mechanism}", heap=SITE)
    assert result["stale_objects"] == 1


def test_scrubbed_contents_do_not_come_back():
    survive("use_whole_object", 48, 0, options="zero=1")


def test_repeats_are_counted_and_another_bug_is_printed():
    result = survive("two_bugs")
    assert (result["stale_objects"], result["stale_reports"]) == (200, 2)
    assert result["text"].count("read of freed") == result["text"].count("write to freed") == 1


def test_the_number_of_reports_has_a_limit():
    result = survive("five_hundred_and_twelve_bugs")
    assert (result["stale_objects"], result["text"].count("read of freed")) == (512, 256)
    assert result["text"].count("all further bugs are only counted") == 1


@each_mechanism
@pytest.mark.parametrize("size", [48, 2500, 8 * KIB])
def test_stale_writes_reach_no_other_object_and_take_few_mappings(size, mechanism):
    result = survive("scribble_between_live_objects", 2500, size, options=mechanism)
    assert result["stale_objects"] == 2500
    assert EMULATED or result["mappings"] < 2 * OPEN_OBJECTS + 50


@each_mechanism
@emulator.measures_memory
def test_objects_of_dead_windows_take_bounded_memory(mechanism):
    result = survive("scribble_on_dead_windows", 100 * KIB, options=mechanism)
    assert (result["stale_objects"], result["stale_reports"]) == (3000, 1)
    assert result["mappings"] < 2 * OPEN_OBJECTS + 50 and result["memory"] < 6 * MIB


def test_objects_that_the_history_has_forgotten_are_usable_too():
    assert survive("scribble_on_dead_windows", 48, options="history=1")["stale_objects"] == 3000


@each_mechanism
def test_threads_that_fault_together_count_once_and_lose_no_write(mechanism):
    result = survive("threads_meet_at_one_object", options=mechanism)
    assert (result["stale_objects"], result["stale_reports"]) == (200, 1)


@each_mechanism
@pytest.mark.parametrize("heap", [TRAP, SITE], ids=["trap", "sample"])
def test_parent_and_child_both_go_on(heap, mechanism):
    options = f"on_trap=continue:sample=1:{mechanism}"
    result = heap.run(CASES, "fork_beside_faults", options=options)
    assert result.returncode == 0, result.stderr


@pytest.mark.not_emulated("it takes longer over each signal than the timer gives it")
def test_a_signal_handler_may_fault_inside_the_allocator():
    assert survive("fault_in_a_signal_handler")["stale_objects"] == 500


def test_locked_memory_is_opened_and_closed_too():
    assert survive("use_with_locked_memory")["stale_objects"] == 1500


@pytest.mark.parametrize(
    ("arguments", "fatal_signal"),
    [(["jump_into_freed_memory"], signal.SIGSEGV), (["stale_free", 48, 0], signal.SIGABRT)],
)
def test_what_cannot_go_on_still_ends_the_process(arguments, fatal_signal):
    result = TRAP.run(CASES, *arguments, options="on_trap=continue")
    assert result.returncode == -fatal_signal and len(stacks(result.stderr)) == 3
