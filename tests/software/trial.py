"""Runs a scenario on glibc and on the library, and proves which of the two served it.

A scenario is a function that takes a Trial, runs outside software through it, and returns what
that software produced.
"""

import contextlib
import functools
import os
import pwd
import re
import shutil
import tempfile
from pathlib import Path

from harness import LIBRARY, SYSTEM, environment, run, statistics
from software.processes import Background

PYTHON = str(SYSTEM / "usr/bin/python3")
PYTHON_ON_MALLOC = {"PYTHONMALLOC": "malloc"}
GLIBC = None
STATISTICS_LINE = re.compile(r"cling: statistics |cling:   \w+=")


class Trial:
    """A scratch directory and an allocator: a policy of the library, or GLIBC."""

    def __init__(self, directory, policy, options=""):
        self.directory = directory
        self.policy = policy
        self.preload = None if policy is GLIBC else LIBRARY
        self.reports = directory / "reports"
        self.reports.mkdir()
        self.options = f"policy={policy}:stats=1:log_path={self.reports}/%p:{options}".rstrip(":")
        self.account = {}

    def drop_root(self):
        """Runs later commands as nobody if the tests run as root, which servers refuse."""
        if os.geteuid() != 0:
            return
        nobody = pwd.getpwnam("nobody")
        self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        if self.preload:
            # The build folder may lie where only root can look.
            self.preload = Path(shutil.copy(LIBRARY, self.directory))
        for path in [self.directory, *self.directory.rglob("*")]:
            os.chown(path, nobody.pw_uid, nobody.pw_gid)

    def environment(self, env=None):
        return environment(self.options, self.preload, env)

    def run(self, command, check=True, **keywords):
        """Runs a command to its end in the scratch directory, and returns its standard output."""
        keywords = {"cwd": self.directory, "timeout": 300, **self.account, **keywords}
        result = run(command, self.options, self.preload, **keywords)
        assert result.returncode == 0 or not check, (
            f"{result.args} ended with status {result.returncode}:\n"
            f"{result.stdout[-4000:]}\n{result.stderr[-4000:]}"
        )
        return result.stdout

    def start(self, command, env=None):
        log = self.directory / f"{Path(command[0]).name}.log"
        return Background(command, self.environment(env), log, cwd=self.directory, **self.account)

    def messages(self):
        """All that the library said in any process, apart from its statistics."""
        lines = (line for path in self.reports.iterdir() for line in path.read_text().splitlines())
        return [line for line in lines if not STATISTICS_LINE.match(line)]

    def requests(self):
        """How many allocations the library served, by pid, in each process that has exited."""
        counts = {}
        for path in self.reports.iterdir():
            report = path.read_text()
            if "cling: statistics " in report:
                assert f" policy={self.policy}\n" in report, report
                counts[int(path.name)] = statistics(report)["requests"]
        return counts

    def assert_served(self, requests, pids=None):
        """Each of `pids`, or else some process, got that many allocations from the library."""
        counts = self.requests()
        if self.policy is GLIBC:
            assert not counts, "the library was loaded into the run on glibc"
        elif pids is None:
            assert max(counts.values(), default=0) >= requests, counts
        else:
            assert pids and all(counts.get(pid, 0) >= requests for pid in pids), (pids, counts)


@contextlib.contextmanager
def new_trial(policy, options=""):
    # pytest's own temporary folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="cling-") as directory:
        trial = Trial(Path(directory), policy, options)
        try:
            yield trial
        finally:
            for message in trial.messages():
                print(message)


@functools.cache
def result_on_glibc(scenario, *arguments):
    with new_trial(GLIBC) as trial:
        return scenario(trial, *arguments)


def assert_same_as_on_glibc(policy, scenario, *arguments, options=""):
    """The scenario gives the same result under the policy, and the library has no complaint."""
    expected = result_on_glibc(scenario, *arguments)
    assert expected, "the scenario produced nothing to compare"
    with new_trial(policy, options) as trial:
        assert scenario(trial, *arguments) == expected
        assert trial.messages() == []
