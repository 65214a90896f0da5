"""The program's own faults reach its own handler, and dangling accesses reach ours."""

import signal

import pytest
from harness import LIBRARY
from support.cases import GLIBC, SHARED, SITE, Binary
from trap.binaries import CASES, TRAP

EARLIER = Binary(__file__, "earlier.c", flags=[*SHARED, "-Wl,-z,initfirst"])


@pytest.mark.parametrize("heap", [GLIBC, SITE, TRAP], ids=lambda heap: heap.name)
@pytest.mark.parametrize(
    "case", [case for case in CASES.cases("handlers.c") if case.values[0].startswith("own_")]
)
def test_signals_behave_as_on_glibc(case, heap):
    heap.check(CASES, case)


@pytest.mark.parametrize("case", ["unhandled_fault", "unhandled_sent_signal"])
def test_a_signal_that_nobody_handles_kills_in_silence(case):
    result = TRAP.run(CASES, case)
    assert (result.returncode, result.stderr) == (-signal.SIGSEGV, "")


def test_a_handler_installed_before_ours_gets_the_programs_faults():
    result = TRAP.run(CASES, "unhandled_fault", preload=[LIBRARY, EARLIER.path])
    assert (result.returncode, result.stderr) == (signal.SIGSEGV, "")


@pytest.mark.parametrize("setter", ["sigaction", "signal", "iso_signal", "earlier"])
def test_the_programs_handler_runs_after_the_report(setter):
    preload = [LIBRARY, EARLIER.path] if setter == "earlier" else LIBRARY
    result = TRAP.run(CASES, "stale_read_with_a_handler", setter, preload=preload)
    assert result.returncode == signal.SIGSEGV
    assert result.stderr.startswith("cling: read of freed memory")


def test_handlers_that_return_each_run_once_and_then_the_process_dies():
    result = TRAP.run(CASES, "stale_read_with_chained_handlers")
    assert (result.returncode, result.stdout) == (-signal.SIGSEGV, "outer=1\ninner=1\n")
    assert result.stderr.count("read of freed memory") == 1


def test_a_handler_may_send_the_thread_elsewhere():
    result = TRAP.run(CASES, "stale_read_with_a_redirecting_handler")
    assert result.returncode == 42 and "read of freed memory" in result.stderr
