"""Seeded random operations against a model that records the first owner of every byte."""

import pytest
from internal.builds import exercise, start_exercise

REUSING = ("site", "context")
VARIANTS = [
    "hot_percent=0",
    "hot_percent=1000:zero=1",
    "probe=0",
    "site_limit=6",
    "sample=50",
    "policy=context:context_depth=0:hot_percent=0",
    "policy=once:zero=1",
    "policy=trap:guard_markers=0",
]


def test_no_byte_ever_has_a_second_owner(policy):
    counts = exercise("sequence", f"policy={policy}", steps=4000)
    assert counts["moves"] > 0
    assert (counts["reuses"] > 1000) == (policy in REUSING)


@pytest.mark.parametrize("options", VARIANTS)
def test_no_option_weakens_the_guarantee(options):
    exercise("sequence", options, seed=2, steps=1500)


def test_the_model_objects_when_sites_share_a_pool():
    result = start_exercise("sequence", "pools=0")
    assert result.returncode != 0
    assert "a byte passed to another site" in result.stderr


def test_threads_that_trade_fork_and_end_keep_the_guarantee(policy):
    counts = exercise("threads", f"policy={policy}", steps=300)
    assert (counts["reuses"] > 1000) == (policy in REUSING)


@pytest.mark.parametrize("policy", [*REUSING, "once"])
def test_threads_that_contend_for_a_few_buckets_keep_the_guarantee(policy):
    exercise("contention", f"policy={policy}", steps=2000 if policy == "once" else 100_000)


def test_purging_at_once_never_clears_a_live_object():
    assert exercise("contention", "hot_percent=0", steps=50_000)["purges"] > 1000


@pytest.mark.full
@pytest.mark.parametrize("seed", range(10, 14))
def test_long_runs_keep_the_guarantee(policy, seed):
    exercise("sequence", f"policy={policy}", seed=seed, steps=20_000)
    exercise("threads", f"policy={policy}", seed=seed, steps=500, threads=8, rounds=6)
    if policy in REUSING:
        exercise("contention", f"policy={policy}:hot_percent=0", seed=seed, steps=300_000)
