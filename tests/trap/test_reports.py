"""A dangling access ends the process with a report that leads to the bug."""

import os
import re
import shlex
import signal
from pathlib import Path

import emulator
import pytest
from harness import BUILD, ROOT, compile_program, need, run
from support.cases import GLIBC, KIB, MIB, figures
from trap.binaries import CASES, TRAP, each_mechanism, stacks, symbols

ACCESSES = {
    "stale_read": ("read of freed memory at", signal.SIGSEGV),
    "stale_write": ("write to freed memory at", signal.SIGSEGV),
    "stale_read_after_realloc": ("read of freed memory at", signal.SIGSEGV),
    "stale_free": ("double free of", signal.SIGABRT),
}


def crash(*arguments, **keywords):
    result = TRAP.run(CASES, *arguments, **keywords)
    assert result.returncode == -signal.SIGSEGV, result.stderr
    assert f"at {figures(result)['address']:#x}, " in result.stderr.splitlines()[0]
    return result.stderr


def function_at(offset):
    return run([need("addr2line"), "-f", "-e", CASES, offset], preload=None).stdout.split()[0]


@each_mechanism
@pytest.mark.parametrize("size", [1, 48, 3000, 100 * KIB, 5 * MIB])
@pytest.mark.parametrize("case", ACCESSES)
def test_the_first_line_has_the_kind_the_address_the_offset_and_the_size(case, size, mechanism):
    headline, fatal_signal = ACCESSES[case]
    offset = 0 if case == "stale_free" else size - 1
    result = TRAP.run(CASES, case, size, offset, options=mechanism)
    address = figures(result)["address"]
    assert result.returncode == -fatal_signal
    assert result.stderr.startswith(
        f"cling: {headline} {address:#x}, at offset {offset} in an object of {size} bytes (site "
    )
    assert len(stacks(result.stderr)) == 3


@pytest.mark.parametrize("case", ["stale_read", "stale_write", "stale_read_after_realloc"])
def test_the_same_access_goes_unnoticed_on_glibc(case):
    GLIBC.check(CASES, case, 48, 47)


def test_each_stack_starts_in_the_function_that_acted_and_reaches_main():
    report = crash("stale_write", 48, 0)
    for heading, function in [
        ("written", "write_byte"),
        ("freed", "freed"),
        ("allocated", "filled"),
    ]:
        assert symbols(report, heading)[0] == function
        assert "main" in symbols(report, heading)
        assert function_at(stacks(report)[heading][1][0][1]) == function


def test_frames_carry_their_modules_build_ids():
    frames = stacks(crash("stale_read_inside_libc"))["read"][1]
    assert "libc.so" in frames[0][0] and frames[1][0] == str(CASES)
    for module, _, _, build_id in frames[:2]:
        assert (
            f"Build ID: {build_id}\n" in run([need("readelf"), "-n", module], preload=None).stdout
        )


def test_each_stack_names_its_thread():
    result = TRAP.run(CASES, "three_threads")
    ids = figures(result)
    threads = {heading: thread for heading, (thread, _) in stacks(result.stderr).items()}
    assert threads == {"read": ids["reader"], "freed": ids["freer"], "allocated": ids["allocator"]}
    # Two of them have ended by then.
    names = re.findall(r'cling:   thread (\d+) is named "(.*)"\n', result.stderr)
    expected = {ids["reader"]: "the reader", ids["freer"]: "new?line", ids["allocator"]: "f" * 15}
    assert {int(thread): name for thread, name in names} == expected


@pytest.mark.parametrize("neighbours", [0, 1500])
def test_an_object_too_old_for_the_history_still_traps_and_has_its_site_named(neighbours):
    report = crash("long_after", neighbours, options="history=30000")
    assert "freed too long ago" in report
    # Once the function counts as a wrapper, the site is its caller.
    site = re.search(r"\(site \S+\+(\w+)\)", report)[1]
    assert function_at(site) in ("allocate_victim", "long_after")


def test_the_default_history_outlasts_many_frees_and_many_stacks():
    assert symbols(crash("long_after", 1500), "freed")[0] == "freed"
    assert symbols(crash("after_many_stacks"), "allocated")[0] == "filled"


def test_a_stack_is_marked_where_it_is_cut_and_only_then():
    whole = crash("at_depth", 100)
    depth = len(stacks(whole)["read"][1])
    assert depth > 100 and "cut at" not in whole
    assert "cut at" not in crash("at_depth", 100, options=f"trace_depth={depth}")
    for options, frames in [("", 128), ("trace_depth=1", 1), ("trace_depth=256", 256)]:
        report = crash("at_depth", 300, options=options)
        assert [len(found) for _, found in stacks(report).values()] == [frames] * 3
        assert report.count(f"cling:     ... more frames, cut at trace_depth={frames}\n") == 3


def test_an_object_that_lived_long_keeps_the_stack_of_its_allocation():
    assert symbols(crash("long_lived", options="history=16384"), "allocated")[0] == "filled"


def test_a_stack_that_was_pushed_out_is_not_replaced_by_a_wrong_one():
    report = crash("after_many_stacks", options="history=16384")
    assert "allocated too long ago" in report and set(stacks(report)) == {"read", "freed"}


@pytest.mark.parametrize("case", ["on_a_small_signal_stack", "with_a_ruined_frame_pointer"])
def test_the_report_is_whole_on_a_bad_stack(case):
    assert len(stacks(crash(case))) == 3


def test_the_report_goes_to_the_log(tmp_path):
    result = TRAP.run(CASES, "stale_read", 48, 0, options=f"log_path={tmp_path}/log")
    assert result.stderr == "" and len(stacks((tmp_path / "log").read_text())) == 3


@emulator.runs_a_tool
def test_the_core_dump_shows_the_faulting_instruction_and_address_and_zeros(tmp_path):
    if re.search("[|/@]", Path("/proc/sys/kernel/core_pattern").read_text()):
        pytest.skip("kernel.core_pattern does not put core files in the working directory")
    result = TRAP.run(need("prlimit"), "--core=unlimited", CASES, "stale_read", 48, 8, cwd=tmp_path)
    if "prlimit" in result.stderr:
        pytest.skip(result.stderr)
    (core,) = tmp_path.iterdir()
    commands = ["-ex", "backtrace 1", "-ex", "print $_siginfo._sifields._sigfault.si_addr"]
    commands += ["-ex", f"print *(long *){figures(result)['address']}"]
    shown = run([need("gdb"), "-nx", "-batch", *commands, CASES, core], preload=None).stdout
    core.unlink()
    assert re.search(r"#0 .*read_byte", shown) and f") {figures(result)['address']:#x}\n" in shown
    assert "$2 = 0\n" in shown


def test_the_manuals_walk_through_leads_to_the_lines_that_it_names():
    program = compile_program(Path(__file__).parent / "programs" / "sessions.c", flags=["-O0"])
    report = TRAP.run(program).stderr
    resolved = run([BUILD / "clingctl", "symbolize"], input=report, preload=None).stdout
    manual = (ROOT / "docs" / "finding-bugs.md").read_text()
    lines = re.findall(r"sessions\.c:\d+", resolved)
    assert len(set(lines)) >= 3 and all(line in manual for line in lines)


@emulator.runs_a_tool
def test_the_manuals_gdb_recipe_stops_at_the_access_and_then_prints_the_report():
    program = compile_program(Path(__file__).parent / "programs" / "sessions.c", flags=["-O0"])
    manual = (ROOT / "docs" / "finding-bugs.md").read_text()
    (recipe,) = re.findall(r"^gdb (.*) --args ./sessions$", manual, re.M)
    steps = re.findall(r"^\(gdb\) (\S+(?: \S+)*?)(?:  .*)?$", manual, re.M)
    commands = [*shlex.split(recipe), *(word for step in steps for word in ("-ex", step))]
    env = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    result = run([need("gdb"), "-nx", "-batch", *commands, program], preload=None, env=env)
    assert re.search(r"SIGSEGV.*#0 +\S* ?(in )?sessions_expire", result.stdout, re.S), result.stderr
    address = re.search(r"read of freed memory at (\w+)", result.stderr)[1]
    assert f"(struct session *) {address}\n" in result.stdout
