"""Builds the programs that clingctl's rules are tried on, and reads what the rules matched."""

import re
from pathlib import Path

import pytest
from clingctl.tool import clingctl
from harness import compile_program, need, run

PROGRAMS = Path(__file__).parent / "programs"


def build(source, *flags, **keywords):
    return compile_program(PROGRAMS / source, flags=["-Wl,--build-id", *flags], **keywords)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.full)


def plugin():
    return build("more_places.c", "-shared", "-fPIC", name="libmore.so.2")


def place(mark, source="places.c"):
    """FILE:LINE of the comment "at:MARK"."""
    lines = (PROGRAMS / source).read_text().splitlines()
    (line,) = (n for n, text in enumerate(lines, 1) if re.search(rf"at:{mark}\b", text))
    return f"{source}:{line}"


def tool(name, *arguments, **keywords):
    result = run([need(name), *arguments], preload=None, **keywords)
    assert result.returncode == 0, result.stderr
    return result.stdout


def flags_for(targets, policy="once"):
    return [word for target in targets for word in ("--rule", f"{policy}:{target}")]


def objects(report):
    """What each rule matched, by its target. Of several processes, the last one's."""
    return {t: int(n) for t, n in re.findall(r"cling:   rule \w+:(.*) objects=(\d+)\n", report)}


def warnings(result):
    return re.findall(r"^clingctl: warning: (.*)", result.stderr, re.M)


def run_with(targets, *command, flags=(), **keywords):
    arguments = ["run", "-o", "stats=1", *flags, *flags_for(targets), "--", *command]
    result = clingctl(*arguments, **keywords)
    assert result.returncode == 0, result.stderr
    return result


def assert_matches(expected, *command, **keywords):
    result = run_with(expected, *command, **keywords)
    assert (objects(result.stderr), warnings(result)) == (expected, []), result.stderr
