"""Starts the process that is looked into, and reads what clingctl says of it."""

import contextlib
import json
import re
import shutil
import tempfile
from pathlib import Path

from clingctl.tool import clingctl, running
from harness import compile_program, need, run, statistics

PROGRAMS = Path(__file__).parent / "programs"
AT_ONCE = ("--interval", "0")


def build(source="subject.c", *flags):
    return compile_program(PROGRAMS / source, flags=flags)


class Subject:
    def __init__(self, child, errors):
        self.child, self.pid, self._errors = child, child.pid, errors

    def send(self, command):
        self.child.stdin.write(f"{command}\n")
        self.child.stdin.flush()

    def do(self, *commands):
        for command in commands:
            self.send(command)
            assert self.child.stdout.readline() == "ready\n", self.said()

    def said(self):
        return Path(self._errors.name).read_text()

    def own_statistics(self):
        """The fields and the rules' counts, as stats=1 prints them."""
        self.do("stats")
        report = "cling: statistics" + self.said().rpartition("cling: statistics")[2]
        rules = re.findall(r"^cling:   rule (.*) objects=(\d+)$", report, re.M)
        return statistics(report), [(rule, int(count)) for rule, count in rules]


@contextlib.contextmanager
def subject(options="", command=None, **keywords):
    with (
        tempfile.NamedTemporaryFile() as errors,
        running(command or [build()], options, stderr=errors, **keywords) as child,
    ):
        yield Subject(child, errors)


def by_gdb(process, folder):
    command = [need("gdb"), "-nx", "-batch", "--readnever", "-p", process.pid]
    result = run([*command, "-ex", f"gcore {folder}/core"], preload=None)
    assert (folder / "core").exists(), result.stderr
    return folder / "core"


def _target(subject):
    return ("--core", subject) if isinstance(subject, Path) else ("--pid", subject.pid)


def succeeds(*arguments):
    result = clingctl(*arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def stats(subject, flags=AT_ONCE):
    return json.loads(succeeds("stats", *_target(subject), "--json", *flags))


def top(subject, flags=AT_ONCE):
    return json.loads(succeeds("top", *_target(subject), "--json", "--top", 0, *flags))


def assert_same_statistics(report, expected):
    fields, rules = expected
    assert list(report["statistics"].items()) == list(fields.items())
    assert [(rule["rule"], rule["objects"]) for rule in report["rules"]] == rules


def place(mark, source="subject.c"):
    """The file and the line that have the comment "at:MARK"."""
    lines = (PROGRAMS / source).read_text().splitlines()
    return source, next(n for n, text in enumerate(lines, 1) if f"at:{mark} " in text)


def places_of(site):
    locations = (at for frame in site["path"] for at in frame["locations"])
    return [(Path(at["file"]).name, at["line"]) for at in locations if at["file"]]


def functions_of(site):
    return [at["function"] for frame in site["path"] for at in frame["locations"]]


def held_at(report, where, field="live_objects"):
    return sum(site[field] for site in report["sites"] if where in places_of(site))


def pprof(subject, folder, *flags):
    """What `go tool pprof` shows of a profile."""
    profile = folder / "heap.pb.gz"
    result = clingctl("profile", *_target(subject), "-o", profile)
    assert result.returncode == 0 and result.stderr.count("\n") == 1, result.stderr
    # The distribution's Go comes with pprof. A later one takes a minute to build it at first.
    go = shutil.which("go", path="/usr/bin") or need("go")
    result = run([go, "tool", "pprof", *flags, profile], preload=None, timeout=600)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout
