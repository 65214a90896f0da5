"""A small process pays little for the library."""

import os
import re
import subprocess

import pytest
from dropin.binaries import DROPIN
from harness import LIBRARY, environment, need, unwinder
from support.cases import KIB, SITE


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


@pytest.mark.not_emulated("the faults are the emulator's")
def test_a_short_lived_child_does_not_copy_its_parents_pools():
    # The pools of its 200 sites lie on 50 pages or more.
    assert SITE.check(DROPIN, "fork_then_use_each_site_once")["faults"] <= 25


def test_a_child_that_lives_on_returns_to_the_pools():
    assert SITE.check(DROPIN, "fork_then_go_on_allocating")["reuses"] > 0


def test_the_small_variables_share_a_few_pages():
    listing = subprocess.check_output([need("nm"), "--format=sysv", LIBRARY], text=True)
    variables = re.findall(r"\|(\w+)\|.*OBJECT\|(\w+)\|.*\|\.bss$", listing, re.MULTILINE)
    addresses = [int(address, 16) for address, size in variables if int(size, 16) < 256]
    assert max(addresses) - min(addresses) <= 16 * KIB
