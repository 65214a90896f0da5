"""A small process pays little for the library."""

import os
import subprocess

import pytest
from harness import LIBRARY, environment, need, unwinder


def faults(command, preload):
    counts = []
    for _ in range(5):
        settings = environment(preload=preload, env={"LC_ALL": "C.UTF-8"})
        child = subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        assert status == 0
        counts.append(usage.ru_minflt)
    return min(counts)


@pytest.mark.parametrize("command", [["true"], ["basename", "a/b"]])
@pytest.mark.without_collector("it reserves room for scans")
def test_it_adds_at_most_40_page_faults(command):
    if unwinder()["kind"] == "system":
        pytest.skip("the system's libunwind loads three more libraries")
    command = [need(command[0]), *command[1:]]
    assert faults(command, LIBRARY) <= faults(command, None) + 40


def test_a_shells_children_do_not_learn_sites_that_they_will_never_use_again():
    forks = 50
    command = [need("bash"), "-c", f"for i in {{1..{forks}}}; do x=$(echo $i); done"]
    assert faults(command, LIBRARY) <= faults(command, None) + 200 + 50 * forks
