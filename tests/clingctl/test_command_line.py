"""What all of clingctl's commands share: help, usage errors and colour."""

import contextlib
import os
import pty
import re

import pytest
from clingctl.tool import CLINGCTL, PYTHON, assert_refused, clingctl
from harness import ROOT, run

COMMANDS = ["run", "check", "symbolize", "stats", "top", "profile", "audit", "rules"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_every_flag_is_in_the_man_page(command):
    result = clingctl(command, "--help")
    assert result.returncode == 0
    assert re.search(rf"examples:\n  .*clingctl {command}", result.stdout)
    man_page = (ROOT / "docs/man/clingctl.1").read_text().replace("\\-", "-")
    for flag in re.findall(r"^  (?:-\w[^,\n]*, )?(--[\w-]+)", result.stdout, re.M):
        assert flag in man_page, flag


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["frobnicate"], "invalid choice"),
        (["run"], "no command"),
        (["run", "--", ""], "no command"),
        (["check"], "required"),
        (["check", "--pid", "x"], "not a whole number"),
        (["check", "--pid", "1", "/bin/true"], "not allowed"),
        (["audit", "--fail-under", "nan", "true"], "not a percentage"),
        (["audit", "--load", "a", "--policy", "once"], "--load runs nothing"),
        (["symbolize", "--symbolizer", "no-such-tool"], "command not found"),
    ],
)
def test_bad_usage_gets_one_line(arguments, cause):
    assert_refused(clingctl(*arguments), cause)


@pytest.mark.parametrize("no_color, is_coloured", [("", True), ("1", False)])
def test_colour_is_for_a_terminal_that_wants_it(no_color, is_coloured):
    env = {"TERM": "xterm", "NO_COLOR": no_color}
    assert "\x1b" not in clingctl("check", "/bin/true", env=env).stdout
    reader, terminal = pty.openpty()
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, reader)
        stack.callback(os.close, terminal)
        clingctl("check", "/bin/true", env=env, stdout=terminal)
        assert (b"\x1b[" in os.read(reader, 4096)) == is_coloured


def test_a_full_disk_is_an_error_and_not_a_traceback():
    with open("/dev/full", "w") as full:
        result = clingctl("check", "/bin/true", stdout=full)
    assert result.returncode == 2
    assert result.stderr == "clingctl: input or output: No space left on device\n"


@pytest.mark.parametrize(
    "script, status, output",
    [
        (f'"$0" run {PYTHON} -Sc "print(1)" 2>&-', 0, "1\n"),
        (f'"$0" run {PYTHON} -Sc "print(1)" 2>/dev/full', 0, "1\n"),
        ('"$0" run test -e /proc/self/fd/1 -o -e /proc/self/fd/2 >&- 2>&-', 1, ""),
        ('"$0" check /bin/true >&-', 0, ""),
        ('"$0" check /missing 2>&-', 2, ""),
        ('"$0" check /missing 2>/dev/full', 2, ""),
        ('echo text | "$0" symbolize >&-', 0, ""),
        ('"$0" audit --json ls -d / 2>&- | sed -n 1p', 0, "{\n"),
    ],
)
def test_a_closed_or_full_stream_loses_only_its_own_text(script, status, output):
    result = run(["sh", "-c", script, CLINGCTL], preload=None, env={"PYTHONMALLOC": ""})
    assert (result.returncode, result.stdout, result.stderr) == (status, output, "")
