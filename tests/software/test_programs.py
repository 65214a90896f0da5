"""Everyday programs give the same output as on glibc. Most are the benchmark's, on less input."""

import hashlib
from pathlib import Path

import emulator
import pytest
from clingbench import inputs
from clingbench.errors import Unavailable
from clingbench.programs import HEADLINE
from clingbench.workspace import Workspace
from harness import BUILD, EMULATED, SYSTEM, need, need_for_target
from software.trial import assert_same_as_on_glibc

WORKSPACE = Workspace(BUILD)
PROGRAMS = [name for name in HEADLINE if not EMULATED or (SYSTEM / "usr/bin" / name).exists()]

GIT_ENVIRONMENT = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": 1} | {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in [("NAME", "test"), ("EMAIL", "test@localhost"), ("DATE", "@1 +0000")]
}


def prose(count):
    return Path(WORKSPACE.input(inputs.prose, count, ".txt"))


def workload(trial, name, scale):
    try:
        command = HEADLINE[name](WORKSPACE, scale)
    except Unavailable as reason:
        pytest.skip(str(reason))
    output = trial.run(
        [need_for_target(Path(command.argv[0]).name), *command.argv[1:]],
        env={"LC_ALL": "C", **command.env},
    )
    trial.assert_served(10_000)
    return output


def xz_round_trip(trial):
    xz, original = need("xz"), prose(2000)
    packed = trial.run([xz, "-T2", "-1", "--block-size=32K", "-c", original], text=False)
    assert trial.run([xz, "-T2", "-d"], input=packed, text=False) == original.read_bytes()
    trial.assert_served(50)
    return hashlib.sha256(packed).hexdigest()


def git_history(trial):
    """Commits revisions of a few files, packs them on two threads, and reads them back."""
    tree = trial.directory / "tree"
    tree.mkdir()

    def git(*arguments):
        return trial.run([need("git"), *arguments], env=GIT_ENVIRONMENT, cwd=tree)

    git("init")
    lines = prose(2000).read_text().splitlines(keepends=True)[:2000]
    for revision in range(6):
        del lines[revision * 37 :: 211]
        for number in range(8):
            (tree / f"{number}.txt").write_text("".join(lines[number * 200 :][:200]))
        git("add", ".")
        git("commit", "-m", f"Revision {revision}")
    git("repack", "-adf", "--threads=2")
    git("fsck", "--strict")
    output = git("log", "--patch", "--stat", "-C") + git("blame", "-C", "3.txt")
    trial.assert_served(2000)
    return output


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_gives_the_same_output(name, policy):
    assert_same_as_on_glibc(policy, workload, name, 0.02 if policy == "trap" else 0.1)


@pytest.mark.full
@pytest.mark.parametrize("options", ["", "pools=0", "zero=1", "probe=0", "hot_percent=0"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_program_gives_the_same_output_at_the_size_of_the_benchmark(name, options):
    assert_same_as_on_glibc("site", workload, name, 1, options=options)


@emulator.runs_a_tool
def test_threaded_xz_writes_the_same_archive_and_reads_it_back(policy):
    assert_same_as_on_glibc(policy, xz_round_trip)


@emulator.runs_a_tool
def test_git_makes_the_same_history(policy):
    assert_same_as_on_glibc(policy, git_history)
