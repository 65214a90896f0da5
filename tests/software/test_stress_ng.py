"""The stressors of stress-ng that use malloc verify their own data."""

import re

import pytest
from harness import need
from software.trial import assert_same_as_on_glibc

STRESSORS = {
    "malloc": "--malloc 2 --malloc-ops 6000 --malloc-max 512 --malloc-touch",
    "malloc-small": "--malloc 2 --malloc-ops 20000 --malloc-bytes 1K --malloc-zerofree",
    "malloc-large": "--malloc 1 --malloc-ops 600 --malloc-bytes 8M --malloc-max 32",
    "malloc-threads": "--malloc 1 --malloc-ops 12000 --malloc-pthreads 4 --malloc-max 512",
    "bigheap": "--bigheap 1 --bigheap-ops 400",
    "tsearch": "--tsearch 1 --tsearch-ops 3 --tsearch-size 4096",
    "skiplist": "--skiplist 1 --skiplist-ops 5",
}


def stress(trial, name):
    # Without --oomable, stress-ng takes a killed worker for a lack of memory and starts another.
    command = [need("stress-ng"), "--verify", "--oomable", "--verbose", "--metrics-brief"]
    command += ["--log-file", "log", "--timeout", "240", *STRESSORS[name].split()]
    trial.run(command)
    log = (trial.directory / "log").read_text()
    log = re.sub(r".*no CPUs found in /sys.*\n", "", log)  # harmless, in a root without /sys
    assert not re.search(r"fail:|error:|child died|killed|terminated on signal", log), log
    stressor, _, _, wanted = STRESSORS[name].split()[:4]
    done = re.search(rf"metrc: \[\d+\] {stressor[2:]} +(\d+)", log)
    assert done and int(done[1]) >= int(wanted), log
    # The workers leave by _exit, with no statistics, but they are forks of this process.
    trial.assert_served(10)
    return re.findall(r"\w+ run completed", log)


@pytest.mark.parametrize("name", STRESSORS)
def test_stressor_verifies(name, policy):
    assert_same_as_on_glibc(policy, stress, name)
