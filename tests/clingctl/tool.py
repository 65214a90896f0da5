"""Runs the build tree's clingctl, and builds the programs that it is tried on."""

import contextlib
import json
import subprocess
from pathlib import Path

from harness import BUILD, LIBRARY, compile_program, environment, run

CLINGCTL = BUILD / "clingctl"
PROGRAMS = Path(__file__).parent / "programs"
PYTHON = "/usr/bin/python3"
HOSTILE_NAME = "a b'c\"d$(e)\x1b[31m\n\udcff"


def clingctl(*arguments, **keywords):
    result = run([CLINGCTL, *arguments], preload=None, **keywords)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def clingctl_on_each(arguments, words):
    """Many runs for the price of one start of Python."""
    command = [PYTHON, "-B", PROGRAMS / "repeat.py", CLINGCTL, *arguments, "--", *words]
    result = run(command, preload=None)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def build(source, *flags, **keywords):
    return compile_program(PROGRAMS / source, flags=flags, **keywords)


def line_of(source, mark):
    """The line of a program that has the comment "at:MARK"."""
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if f"at:{mark} " in text)


def audit(*command, flags=(), status=0, **keywords):
    result = clingctl("audit", "--json", *flags, "--", *command, **keywords)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def sites_in(report, function):
    """The sites that have a function on their path, the busiest first."""
    return [
        site
        for site in report["sites"]
        if any(at["function"] == function for frame in site["path"] for at in frame["locations"])
    ]


def total(sites, counter="allocations"):
    return sum(site[counter] for site in sites)


def weak_spots(report):
    return {spot["kind"]: spot for spot in report["verdict"]["weak_spots"]}


def sites_of(report, kind):
    """The sites of one kind of weak spot."""
    return [report["sites"][index] for index in weak_spots(report).get(kind, {}).get("sites", [])]


def prose(text):
    """Wrapped text as one line."""
    return " ".join(text.split())


def assert_refused(result, cause, status=2):
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.startswith("clingctl: ") and result.stderr.count("\n") == 1, result.stderr
    assert cause in result.stderr


@contextlib.contextmanager
def running(command, options="", preload=LIBRARY, env=None, **popen):
    """A process that prints a line when it is ready, and then reads its input to the end."""
    popen |= {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment(options, preload, env), **popen) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            yield child
        finally:
            child.kill()
