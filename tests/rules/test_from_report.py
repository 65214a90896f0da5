"""From a report to a rule is one copy and paste."""

import os
import re
import shlex
import shutil
import signal

import pytest
from clingctl.tool import CLINGCTL, assert_refused, clingctl
from harness import ROOT, run
from rules.steps import build, flags_for, objects, run_with, tool, warnings

ATTACKED, CONTAINED = "logged in as intruder\n", "not logged in as intruder\n"


def trap_report(program):
    result = clingctl("run", "--policy", "trap", "--", program)
    assert result.returncode == -signal.SIGSEGV
    return result.stderr


def symbolized(report):
    return clingctl("symbolize", input=report).stdout


def allocating_frames(report):
    return re.findall(r"^cling: +#.*", report.partition("allocated by")[2], re.M)


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -s"])
def test_the_rule_that_symbolize_prints_contains_the_bug(flags):
    program = build("logins.c", *flags.split())
    assert clingctl("run", program).stdout == ATTACKED
    pasted = re.findall(r"--rule .*", symbolized(trap_report(program)))[-1]
    result = run(["sh", "-c", f'"$0" run {pasted} -- "$1"', CLINGCTL, program], preload=None)
    assert (result.stdout, result.stderr) == (CONTAINED, "")


def test_the_manual_takes_a_user_from_a_report_to_a_deployed_rule(tmp_path):
    page = (ROOT / "docs/rules.md").read_text()
    steps = re.findall(r"^ *\$ (.*)\n((?: *[^$` ].*\n)*)", page, re.M)
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    paths = {"PATH": f"{CLINGCTL.parent}:{os.defpath}", "LD_LIBRARY_PATH": CLINGCTL.parent}
    assert len(steps) > 5
    for command, shown in steps:
        result = run(["sh", "-c", command], preload=None, env=paths, cwd=tmp_path)
        assert (result.returncode, result.stdout.split()) == (0, shown.split()), result.stderr


def test_a_deployed_file_contains_the_bug_without_clingctl_or_symbols(tmp_path):
    program, path = shutil.copy(build("logins.c"), tmp_path), tmp_path / "logins.rules"
    pasted = shlex.split(re.findall(r"--rule .*", symbolized(trap_report(program)))[-1])
    assert clingctl("rules", *pasted, "-o", path, program).returncode == 0
    tool("strip", program)
    assert clingctl("rules", "--check", path, program).returncode == 0
    assert run(program).stdout == ATTACKED
    result = run(program, f"rules={path}")
    assert (result.stdout, result.stderr) == (CONTAINED, "")


@pytest.mark.parametrize("flags", ["-O2", "-O0 -no-pie", "-O2 -g0", "-O2 -s"])
def test_a_frame_or_site_is_taken_as_any_report_prints_it(tmp_path, flags):
    program = shutil.copy(build("logins.c", *flags.split()), tmp_path / "my log-ins (new), v2")
    raw = trap_report(program)
    lines = []
    for report in (raw, symbolized(raw)):
        frame = allocating_frames(report)[0]
        lines += [next(line for line in report.splitlines() if "(site " in line), frame]
        lines += [f"Dec 29 04:00:00 web-1 logins[77]: {frame}\r\n", frame.partition("#0 ")[2]]
    for line in lines:
        result = run_with([line], program)
        assert (result.stdout, warnings(result)) == (CONTAINED, []), line
        assert list(objects(result.stderr).values()) == [1001], line


def test_a_row_of_the_audit_is_a_target():
    program = build("logins.c")
    row = next(r for r in clingctl("audit", program).stdout.splitlines() if " 1,001 " in r)
    assert run_with([row], program).stdout == CONTAINED


def test_a_name_that_was_cut_short_leaves_it_to_the_line():
    result = run_with(["main(int, ch... at logins.c:13"], build("logins.c", "-O0"))
    assert (result.stdout, warnings(result)) == (CONTAINED, [])


def test_a_frame_from_another_machine_is_found_by_its_build_id(tmp_path):
    program = shutil.copy(build("logins.c"), tmp_path / "there")
    frame = allocating_frames(trap_report(program))[0]
    result = run_with([frame], program.rename(tmp_path / "here"))
    assert (result.stdout, warnings(result)) == (CONTAINED, [])


def test_a_frame_of_another_build_hits_nothing_unless_it_has_a_line(tmp_path):
    program = shutil.copy(build("logins.c"), tmp_path)
    raw = trap_report(program)
    frames = [allocating_frames(report)[0] for report in (raw, symbolized(raw))]
    shutil.copy(build("logins.c", "-O0"), program)
    result = run_with(frames, program)
    assert list(objects(result.stderr).values()) == [0, 1001]
    (warning,) = warnings(result)
    assert "another build" in warning


def test_an_offset_that_is_no_call_gets_a_warning():
    program = build("logins.c")
    (warning,) = warnings(run_with([f"{program}+0x10"], program))
    assert "no call there" in warning


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--rule", "session_open"], "--rule 'session_open': a rule is POLICY:TARGET"),
        (["--rule", "session.c:12"], "once, trap, context"),
        (["--rule", "site:main"], "once, trap, context"),
        (["--rule", "once: "], "names no function"),
        (flags_for(["main\ntrap:other"]), "one line"),
        (flags_for(["main #comment"]), "no function, line, module or frame"),
        (["--rules", "pyhton"], "no such file or set of rules (the sets are "),
        (["--rule", "once:main", "--module", "/no/plugin"], "/no/plugin: No such file"),
        (["--rule", "once:main", "--debug-dir", "/no/folder"], "not a directory"),
    ],
)
def test_a_mistake_is_refused_before_the_command_starts(flags, cause):
    assert_refused(clingctl("run", *flags, "--", "echo", "started"), cause)
