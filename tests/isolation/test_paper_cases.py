"""The cases that the Cling paper itself argues from."""

import pytest
from isolation.shapes import BUILDS, EVERY_CASE, build, cases_with, counts, ledgers


@pytest.mark.parametrize("name", BUILDS)
@pytest.mark.parametrize("shape", ["arrays", "flexible_structs"])
def test_objects_of_many_lengths_are_reused_only_at_the_same_offset(shape, name):
    assert cases_with("shifted", ledgers(shape, name, preload=None))
    result = ledgers(shape, name, cases=EVERY_CASE)
    assert cases_with("shifted", result) == []
    assert cases_with("shared", result) == []
    assert cases_with("reused", result)


@pytest.mark.parametrize("name", BUILDS)
def test_a_stale_virtual_call_finds_its_own_vtable_or_zero(name):
    program = build(name, ["stale_virtual_call.cpp"], cxx=True)
    assert counts(program, preload=None)["calls"]["other_class"] > 0
    for options in ("", "probe=0", "hot_percent=0", "policy=context", "policy=once"):
        calls = counts(program, options)["calls"]
        assert (calls["other_class"], calls["garbage"]) == (0, 0), options
        assert calls["own_class"] + calls["zeroed"] > 0


def test_with_scrubbing_a_stale_virtual_call_finds_only_zero():
    calls = counts(build("gcc-O2", ["stale_virtual_call.cpp"], cxx=True), "zero=1")["calls"]
    assert [name for name, count in calls.items() if count] == ["zeroed"]


def test_the_single_pool_baseline_protects_nothing():
    assert cases_with("shared", ledgers("direct", options="pools=0"))
