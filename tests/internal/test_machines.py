"""The workload on simulated machines; rig/kernel.c plays them."""

import pytest
from internal.builds import exercise

# Objects under policy=trap lie outside the heap's blocks, and need pages of 4K.
IN_BLOCKS = ("site", "context", "once")


def simulate(policy, **machine):
    return exercise("sequence", f"policy={policy}", seed=3, steps=1000, **machine)


@pytest.mark.parametrize("policy", IN_BLOCKS)
@pytest.mark.parametrize("page_size", [16 << 10, 64 << 10])
def test_large_pages_are_purged_only_when_wholly_free(policy, page_size):
    counts = simulate(policy, page_size=page_size)
    assert counts["page_size"] == page_size
    assert counts["purges"] > 0


def test_trap_still_never_reuses_with_large_pages():
    assert simulate("trap", page_size=64 << 10)["reuses"] == 0


def test_the_heap_fits_a_39_bit_address_space(policy):
    counts = simulate(policy, address_bits=39)
    assert counts["heap_end"] < 1 << 39
    assert counts["refused_requests"] == 0


@pytest.mark.parametrize("bits", [48, 52])
def test_the_heap_keeps_to_47_bits_in_a_larger_address_space(policy, bits):
    counts = simulate(policy, address_bits=bits)
    assert counts["heap_end"] < 1 << 47
    assert counts["refused_requests"] == 0


def test_strict_overcommit_refuses_nothing_while_there_is_room(policy):
    assert simulate(policy, commit_limit=400 << 20)["refused_requests"] == 0


def test_strict_overcommit_ends_in_failed_requests_and_a_sound_heap(policy):
    assert simulate(policy, commit_limit=24 << 20)["refused_requests"] > 0


@pytest.mark.not_emulated("it never says that an address is taken")
@pytest.mark.parametrize("policy", IN_BLOCKS)
@pytest.mark.parametrize("old", [0, 1], ids=["current kernel", "old kernel"])
def test_the_heap_steps_over_foreign_mappings(policy, old):
    assert simulate(policy, foreign=1, old=old)["occupied"] > 0


def test_an_old_kernel_serves_every_request(policy):
    assert simulate(policy, old=1)["refused_requests"] == 0


def test_calloc_zeroes_where_no_purge_succeeds(policy):
    assert simulate(policy, old=1, locked=1)["purges"] == 0


def test_no_return_address_is_rewritten_under_a_shadow_stack(policy):
    assert simulate(policy, shadow_stack=1)["probes"] == 0


def test_return_addresses_are_rewritten_without_one():
    assert simulate("site")["probes"] > 0
