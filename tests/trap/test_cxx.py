"""A Debug build of a C++ program, from its report to the lines at fault and to a rule."""

import re
from pathlib import Path

import pytest
from harness import BUILD, EMULATED, compile_program, run
from trap.binaries import TRAP

SOURCE = Path(__file__).parent / "programs" / "lifetimes.cpp"
CLINGCTL = BUILD / "clingctl"


@pytest.fixture
def program():
    return compile_program(SOURCE, flags=["-O0", "-Wl,--build-id"])


def place(mark):
    lines = SOURCE.read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))
    return f"lifetimes.cpp:{number}"


def symbolize(report, *flags):
    result = run([CLINGCTL, "symbolize", *flags], input=report, preload=None)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_the_summary_is_in_the_users_code_however_deep_the_library_goes(program):
    report = TRAP.run(program, "nested").stderr
    short, full = symbolize(report), symbolize(report, "--full")
    assert short.splitlines()[0] == full.splitlines()[0]
    assert short.splitlines()[0] == (
        f"clingctl: use after free: read in nested() at {place('print')}; freed in nested() at "
        f"{place('clear')}; allocated in nested() at {place('shelve')}"
    )
    assert "std::map<...>::clear()" in short and "std::allocator<std::" not in short
    assert "#32 " in full and "..." not in full
    assert len(short) < len(full) / 10
    folded = map(int, re.findall(r"\.\.\. (\d+) frames of the standard library", short))
    assert sum(folded) + short.count("cling:     #") == full.count("cling:     #")


def test_a_stack_that_is_cut_keeps_its_mark_and_its_frames(program):
    text = symbolize(TRAP.run(program, "nested", options="trace_depth=8").stderr)
    assert re.search(r"#7 .*\ncling:     \.\.\. more frames, cut at trace_depth=8\n", text)


def test_an_old_free_is_remembered_under_the_policy_and_under_a_rule(program):
    reports = [
        TRAP.run(program, "long_after").stderr,
        run([program, "long_after"], env={"CLING_RULES": "trap:lifetimes"}).stderr,
    ]
    for report in reports:
        freed = rf"freed in Shape::~Shape\(\) at \S+, from long_after\(\) at {place('destroy')}; "
        assert re.search(freed, symbolize(report))
    forgotten = symbolize(TRAP.run(program, "long_after", options="history=100").stderr)
    assert "; freed too long ago to tell where" in forgotten.splitlines()[0]


def test_the_summary_names_the_threads(program):
    summary = symbolize(TRAP.run(program, "across_threads").stderr).splitlines()[0]
    assert f' at {place("reap")} on thread "reaper"; ' in summary
    assert summary.endswith(f' on thread "{"qemu-aarch64" if EMULATED else "lifetimes"}"')


def test_a_virtual_call_on_a_freed_object_survives(program):
    result = TRAP.run(program, "across_threads", options="on_trap=continue")
    assert (result.returncode, result.stdout) == (0, "4\n")
