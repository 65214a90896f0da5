"""The meter's figures, and what a comparison does with a contender that misbehaves."""

from pathlib import Path

import pytest
from clingbench import servers
from clingbench.command import Command
from clingbench.contenders import Contender
from clingbench.meter import Metered
from clingbench.results import mean_ratio
from clingbench.session import Choices, Session
from clingbench.suites.micro import ON_TWO
from clingbench.workspace import Workspace
from harness import BUILD, LIBRARY, compile_program, need

MIB = 1 << 20


@pytest.fixture
def session():
    return Session("test", Workspace(BUILD), Choices(scale=0.005))


def shell(script, **fields):
    return Command(["/bin/sh", "-c", script], **fields)


def test_the_peaks_of_a_short_lived_child_are_seen(session):
    program = compile_program(Path(__file__).parent / "programs" / "grow.c")
    sample = session.run(Command([str(program)])).sample
    assert 31 * MIB < sample["memory"] < 40 * MIB
    assert 512 * MIB < sample["address_space"] < 530 * MIB
    assert sample["cpu"] > 0


def test_a_small_program_does_not_inherit_the_drivers_memory(session):
    assert session.run(Command(["/bin/true"])).sample["memory"] < 4 * MIB


def test_contenders_that_run_together_are_pinned_to_one_core(session):
    command = shell('grep Cpus_allowed_list /proc/$$/status; echo "metric cores $(nproc)" >&2')
    row = session.together({"w": dict.fromkeys(("glibc", "other"), command)}, rounds=2)["w"]
    assert not row.failures
    assert [sample["cores"] for sample in row.samples["other"]] == [1, 1]


def test_a_wrong_output_a_crash_and_a_refused_preload_are_failures(session):
    volatile = {"volatile": rb"\d+"}
    case = {
        "glibc": shell("echo right $$", **volatile),
        "good": shell("echo right $$", **volatile),
        "wrong": shell("echo wrong $$", **volatile),
        "crash": shell("echo right $$; kill -KILL $$", **volatile),
        "absent": shell("echo right $$", env={"LD_PRELOAD": "/etc/hostname"}, **volatile),
    }
    rows = session.alternating({"w": case}, rounds=2)
    assert rows["w"].failures == {
        "wrong": "the output differs from glibc's",
        "crash": "Killed",
        "absent": "the loader could not preload the library",
    }
    assert mean_ratio(rows, "good", "wall") > 0
    assert mean_ratio(rows, "wrong", "wall") is None


def test_a_command_that_hangs_is_a_failure(session):
    with Metered(session.space, Command(["/bin/sleep", "60"])) as running:
        assert "not finished" in running.finish(timeout=0.05).failure


def test_every_micro_benchmark_gives_glibcs_checksum_on_libcling(session):
    rows = session.alternating(session.cases(ON_TWO, ["cling"]), rounds=1)
    assert list(rows) == list(ON_TWO)
    assert [row.failures for row in rows.values() if row.failures] == []


@pytest.mark.parametrize("name", ["redis", pytest.param("lighttpd", marks=pytest.mark.full)])
def test_a_server_reports_throughput_and_latency(session, name):
    for program in servers.SERVERS[name].needs:
        need(program)
    contender = Contender("cling", {"LD_PRELOAD": str(LIBRARY)})
    outcome = servers.serve(
        session.space, servers.SERVERS[name], contender, session.cores, 0, False
    )
    assert outcome.failure is None
    assert min(outcome.sample[key] for key in ("throughput", "p99", "cpu_per_request")) > 0


def test_wrks_units_are_converted_and_its_errors_are_failures():
    report = (
        "  99%  850.00us\n  1200 requests in 1.00s\n{}Requests/sec:  1199.50\nTransfer/sec: 1MB"
    )
    figures = servers.parse_wrk(report.format(""))
    assert figures == {"requests": 1200, "throughput": 1199.5, "p99": pytest.approx(0.85)}
    with pytest.raises(servers.ServerFailure, match="Non-2xx"):
        servers.parse_wrk(report.format("  Non-2xx or 3xx responses: 7\n"))
