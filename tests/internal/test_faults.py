"""Fails the library's nth system call, for every n."""

import pytest
from internal.builds import exercise

# A kernel that unmaps the target of a call before it fails leaves a hole, which the next call
# fills. If that fails as well the hole stays, so the two are not combined.
FAILURES = {
    "one call": {"fail_count": 1, "unmaps_first": 1},
    "ten calls in a row": {"fail_count": 10},
}


def fail_every_call(policy, failure, steps):
    options = f"policy={policy}:hot_percent=0"
    counts = exercise("faults", options, seed=4, steps=steps, **FAILURES[failure])
    assert counts["absorbed"] > 20
    assert counts["reported"] > 0 or failure == "one call"


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_call_is_absorbed_or_fails_a_request(policy, failure):
    fail_every_call(policy, failure, steps=24)


@pytest.mark.full
@pytest.mark.parametrize("failure", FAILURES)
def test_the_same_over_a_longer_workload(policy, failure):
    fail_every_call(policy, failure, steps=60 if policy == "trap" else 250)
