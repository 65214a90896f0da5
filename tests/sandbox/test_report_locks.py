"""A report waits for none of the heap's locks while it holds its own."""

import signal

import pytest
from sandbox.binaries import SANDBOXED
from support.cases import EXIT_SKIP, Heap


def test_a_report_ends_while_another_thread_holds_the_heap_for_fork():
    case = "report_a_double_free_while_another_thread_is_in_fork"
    result = Heap("trap").run(SANDBOXED, case, timeout=20)
    if result.returncode == EXIT_SKIP:
        pytest.skip(result.stderr)
    assert result.returncode == -signal.SIGABRT, result.stderr
    assert "freed again by thread" in result.stderr and "allocated by thread" in result.stderr
