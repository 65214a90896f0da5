"""Checks protocol.pml with spin, over all interleavings, and that planted mistakes are found."""

import re

import pytest
from harness import need, run
from internal.builds import HERE

MODEL = HERE / "protocol.pml"
MISTAKES = ["PUBLISH_BLINDLY", "COUNT_BITS", "STATE_FIRST", "SETTLE_NEVER", "EXIT_FORGETS"]


def search(folder, **parameters):
    defines = [f"-D{name}={value}" for name, value in parameters.items()]
    for command in (
        [need("spin"), "-a", *defines, MODEL],
        [need("gcc"), "-w", "-DSAFETY", "-DMEMLIM=3000", "-o", "pan", "pan.c"],
    ):
        result = run(command, preload=None, cwd=folder)
        assert result.returncode == 0, result.stdout + result.stderr
    return run([folder / "pan", "-n", "-w22"], preload=None, cwd=folder, timeout=900).stdout


def expect_no_error(report):
    assert "errors: 0" in report, report
    assert not re.search("too small|not completed|out of memory|MEMLIM", report), report


@pytest.mark.parametrize(("threads", "steps"), [(2, 3), (3, 1)])
def test_no_interleaving_breaks_the_protocol(tmp_path, threads, steps):
    expect_no_error(search(tmp_path, THREADS=threads, STEPS=steps, WORTHWHILE=2))


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_planted_mistake_is_found(tmp_path, mistake):
    assert "assertion violated" in search(tmp_path, THREADS=2, STEPS=3, WORTHWHILE=2, BREAK=mistake)


@pytest.mark.full
@pytest.mark.parametrize("worthwhile", [1, 2])
def test_nor_does_any_of_a_longer_search(tmp_path, worthwhile):
    expect_no_error(search(tmp_path, THREADS=2, STEPS=4, WORTHWHILE=worthwhile))
