"""A small process pays little for the library."""

import os
import subprocess

import pytest
from harness import LIBRARY, environment, need, unwinder


def faults(command, preload):
    counts = []
    for _ in range(5):
        settings = environment(preload=preload, env={"LC_ALL": "C"})
        child = subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        assert status == 0
        counts.append(usage.ru_minflt)
    return min(counts)


@pytest.mark.parametrize("command", [["true"], ["basename", "a/b"]])
def test_it_adds_at_most_40_page_faults(command):
    if unwinder()["kind"] == "system":
        pytest.skip("the system's libunwind loads three more libraries")
    command = [need(command[0]), *command[1:]]
    assert faults(command, LIBRARY) <= faults(command, None) + 40
