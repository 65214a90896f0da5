"""The internal library under ThreadSanitizer and UBSan, either of which ends it at a finding."""

import pytest
from internal.builds import HERE, exercise, instrumented, internal_sources

# Only the low end of the address space is free of ThreadSanitizer's shadow. It also cannot follow
# a thread that a forked child starts.
LIMITS = {"address_bits": 39, "child_threads": 0}


@pytest.fixture(scope="module")
def program():
    sources = [*internal_sources(), *sorted(HERE.glob("programs/*.c"))]
    return instrumented("exercise-sanitized", sources, "thread,undefined")


def test_threads_have_no_race_and_no_undefined_behaviour(program, policy):
    exercise("threads", f"policy={policy}", program, steps=100, rounds=2, **LIMITS)


@pytest.mark.parametrize("policy", ["site", "context"])
def test_nor_have_threads_that_contend_for_a_few_buckets(program, policy):
    exercise("contention", f"policy={policy}", program, steps=2000, **LIMITS)


@pytest.mark.full
@pytest.mark.parametrize("seed", range(20, 23))
def test_nor_have_they_in_longer_runs(program, policy, seed):
    exercise("threads", f"policy={policy}", program, seed=seed, steps=400, threads=6, **LIMITS)
