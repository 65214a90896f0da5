"""Shared pages are never shared with another process."""

import signal

import emulator
import pytest
from support.cases import figures
from trap.binaries import CASES, TRAP, each_mechanism, stacks

CHILDREN = CASES.cases("children.c", vfork_posix_spawn_and_system_work=emulator.runs_a_tool)


@each_mechanism
@pytest.mark.parametrize("case", [case for case in CHILDREN if "fork_" in case.values[0]])
def test_children(case, mechanism):
    TRAP.check(CASES, case, options=mechanism)


def test_a_child_reports_an_object_that_its_parent_freed():
    result = TRAP.run(CASES, "stale_read_in_a_child")
    seen, found = figures(result), stacks(result.stderr)
    assert seen["signal"] == signal.SIGSEGV
    assert found["read"][0] == seen["child"] != found["freed"][0]


@pytest.mark.parametrize("way", ["_Fork", "clone"])
@emulator.shares_pages
def test_a_child_without_fork_handlers_is_stopped_when_it_writes(way):
    result = TRAP.run(CASES, "bare_child", way, "write")
    assert result.returncode == 0, result.stderr
    assert figures(result)["signal"] == signal.SIGSEGV
    assert "without fork handlers" in result.stderr.splitlines()[0]


@pytest.mark.parametrize("way", ["_Fork", "clone"])
@pytest.mark.parametrize("deed", ["nothing", "free"])
def test_a_child_without_fork_handlers_leaves_its_parent_whole(way, deed):
    result = TRAP.run(CASES, "bare_child", way, deed)
    assert result.returncode == 0, result.stderr
    assert figures(result)["signal"] == 0
