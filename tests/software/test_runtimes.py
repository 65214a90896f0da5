"""Runtimes that walk, move or switch stacks, and that use SIGSEGV, do not notice the library."""

import fcntl
from pathlib import Path

import pytest
from harness import BUILD, need, run, statistics
from software.trial import assert_same_as_on_glibc, new_trial, result_on_glibc

PROGRAMS = Path(__file__).parent / "programs"
OUTPUT = BUILD / "test-programs" / "runtimes"


def compiled(source, output, command):
    """Runs the compiler on glibc unless `output` is newer than `source`."""
    OUTPUT.mkdir(parents=True, exist_ok=True)
    with open(OUTPUT / f"{source.name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists() or output.stat().st_mtime < source.stat().st_mtime:
            result = run([*command, source], preload=None, env={"CGO_ENABLED": 1}, timeout=300)
            assert result.returncode == 0, result.stderr
    return output


def java(trial, collector="G1"):
    compiled(PROGRAMS / "Garbage.java", OUTPUT / "Garbage.class", [need("javac"), "-d", OUTPUT])
    command = [need("java"), "-Xmx64m", f"-XX:+Use{collector}GC", "-cp", OUTPUT]
    output = trial.run([*command, "-Xlog:gc:file=collections", "Garbage"])
    assert "GC(5)" in (trial.directory / "collections").read_text()
    trial.assert_served(10_000)
    return output


def node(trial):
    command = [need("node"), "--expose-gc", "--max-semi-space-size=1", PROGRAMS / "garbage.js"]
    output = trial.run(command)
    trial.assert_served(50_000)
    return output


def go(trial):
    program = OUTPUT / "goroutines"
    compiled(PROGRAMS / "goroutines.go", program, [need("go"), "build", "-o", program])
    output = trial.run([program], env={"GOGC": 10})
    trial.assert_served(20_000)
    return output


def ruby(trial):
    output = trial.run([need("ruby"), "--disable-gems", PROGRAMS / "fibers.rb"])
    trial.assert_served(20_000)
    return output


@pytest.mark.parametrize("runtime", [java, node, go, ruby])
def test_runtime_gives_the_same_output(runtime, policy):
    assert_same_as_on_glibc(policy, runtime)


@pytest.mark.parametrize("runtime", [java, node, go, ruby])
def test_runtime_gives_the_same_output_with_read_only_classification(runtime):
    assert_same_as_on_glibc("site", runtime, options="probe=0")


@pytest.mark.parametrize("runtime", [java, node, go, ruby])
def test_runtime_gives_the_same_output_under_sampling(runtime):
    assert_same_as_on_glibc("site", runtime, options="sample=20")


@pytest.mark.parametrize("runtime", [java, node, go, ruby])
def test_runtime_gives_the_same_output_while_its_threads_are_stopped_for_scans(runtime):
    with new_trial("once", "collect=1:address_budget=96M") as trial:
        assert runtime(trial) == result_on_glibc(runtime)
        assert trial.messages() == []
        assert max(statistics(path.read_text())["scans"] for path in trial.reports.iterdir()) > 0


@pytest.mark.full
@pytest.mark.parametrize("collector", ["Serial", "Parallel", "Z"])
def test_java_gives_the_same_output_with_another_collector(collector, policy):
    assert_same_as_on_glibc(policy, java, collector)


def php(trial):
    script = (
        '$a = []; for ($i = 0; $i < 20000; $i++) $a[] = token_get_all("<?php $i;"); echo count($a);'
    )
    output = trial.run([need("php"), "-r", script], env={"USE_ZEND_ALLOC": 0})
    trial.assert_served(20_000)
    return output


@pytest.mark.full
def test_php_runs_with_the_extensions_that_it_loads_by_deepbind(policy):
    assert_same_as_on_glibc(policy, php)


def ocaml(trial):
    program = OUTPUT / "buffers"
    OUTPUT.mkdir(parents=True, exist_ok=True)
    # Given an output's name with -c, the compiler writes nothing beside the source.
    script = '"$0" -c -o "$1.cmx" "$2" && "$0" -o "$1" "$1.cmx"'
    compiled(PROGRAMS / "buffers.ml", program, ["sh", "-c", script, need("ocamlopt"), program])
    output = trial.run([program])
    trial.assert_served(20_000)
    return output


@pytest.mark.full
def test_ocaml_finds_its_return_addresses_although_they_have_unwind_information(policy):
    assert_same_as_on_glibc(policy, ocaml)
