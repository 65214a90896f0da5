"""log_path in a program that can no longer open it."""

import os
import signal

import pytest
from harness import statistics
from sandbox.binaries import SANDBOXED
from support.cases import EXIT_SKIP, SITE, figures


def run_case(heap, *words, options):
    result = heap.run(SANDBOXED, *words, options=options)
    if result.returncode == EXIT_SKIP:
        pytest.skip(result.stderr)
    return result


@pytest.mark.parametrize("name", ["log", "log.%p"])
def test_statistics_reach_the_log(cling, tmp_path, name):
    cling.check(SANDBOXED, "exit_under_landlock", options=f"stats=1:log_path={tmp_path}/{name}")
    (log,) = tmp_path.iterdir()
    assert "requests" in statistics(log.read_text())


def test_a_fault_reaches_a_log_that_existed_at_the_start(cling, tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    result = run_case(cling, "free_twice_under_landlock", options=f"log_path={log}")
    assert (result.returncode, result.stderr) == (-signal.SIGABRT, "")
    assert log.read_text().startswith("earlier\ncling: double free")


def test_a_fault_goes_to_standard_error_if_the_log_cannot_be_created(tmp_path):
    result = run_case(SITE, "free_twice_under_landlock", options=f"log_path={tmp_path}/log")
    assert "Permission denied\ncling: double free" in result.stderr


def test_a_file_that_has_taken_the_logs_descriptor_is_left_alone(tmp_path):
    own = tmp_path / "own"
    own.touch()
    case = "put_a_file_over_every_descriptor_under_landlock"
    result = run_case(SITE, case, own, options=f"stats=1:log_path={tmp_path}/log")
    assert figures(result)["replaced"] == 1
    assert own.read_text() == "" and "cling: statistics" in result.stderr


def test_log_spare_0_holds_no_descriptor(tmp_path):
    options = f"stats=1:log_path={tmp_path}/log"
    for more, held in (("", True), (":log_spare=0", False)):
        listing = SITE.run("ls", "-l", "/proc/self/fd", options=options + more).stdout
        assert (f"{tmp_path}/log" in listing) == held


def test_a_named_pipe_with_no_reader_does_not_hold_up_the_start(tmp_path):
    os.mkfifo(tmp_path / "log")
    SITE.check("true", options=f"log_path={tmp_path}/log", timeout=20)
