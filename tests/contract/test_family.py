"""The allocation functions of C and C++ behave as glibc's and libstdc++'s do."""

from xml.etree import ElementTree

import emulator
import pytest
from contract.binaries import CONTRACT
from support.cases import GLIBC, Program

OPERATORS = Program(__file__, "operators.cpp", "callers.cpp")
UNDER_A_LIMIT = {
    "new_succeeds_once_the_handler_has_made_room": pytest.mark.not_emulated("it ignores ulimit -v")
}
TOO_LARGE = CONTRACT.cases(
    "too_large.c", sizes_far_beyond_ram_give_enomem_and_cost_nothing=emulator.measures_memory
)


@pytest.mark.parametrize("case", CONTRACT.cases("family.c") + TOO_LARGE)
def test_c(heap, case):
    heap.check(CONTRACT, case)


@pytest.mark.parametrize("case", OPERATORS.cases("operators.cpp", **UNDER_A_LIMIT))
def test_cxx(heap, case):
    heap.check(OPERATORS, case)


@pytest.mark.parametrize("alignment", [0, 3, 96, 2**63 + 1])
def test_aligned_alloc_treats_an_odd_alignment_as_this_systems_glibc_does(cling, alignment):
    command = [Program(__file__, "odd_alignment.c"), "ask_for_an_odd_alignment", alignment]
    assert cling.check(*command) == GLIBC.check(*command)


def test_each_form_of_new_is_keyed_on_its_own_caller(heap):
    # With no unwinding, a form that merely called another would be one site for everybody.
    result = heap.check(OPERATORS, "count_overlaps_between_callers", options="unwind_depth=0")
    assert len(result) == 8
    assert all(result.values()) if heap.name == "glibc" else not any(result.values()), result


def test_malloc_stats_writes_to_stderr(heap):
    result = heap.run(CONTRACT, "print_malloc_stats")
    assert (result.returncode, result.stdout) == (0, "")
    assert ("in use bytes" if heap.name == "glibc" else "live_bytes=") in result.stderr


def test_malloc_info_writes_versioned_xml(heap):
    result = heap.run(CONTRACT, "print_malloc_info")
    assert (result.returncode, result.stderr) == (0, "")
    root = ElementTree.fromstring(result.stdout)
    assert root.tag == "malloc" and root.get("version") and len(root) > 0


def test_new_keeps_callers_apart_in_an_executable_that_takes_the_address_of_free(cling):
    # Such a one has its own address for free, and so looks as if it had replaced it.
    program = Program(__file__, "callers.cpp", flags=["-fno-pie", "-no-pie"])
    assert not any(cling.check(program, "count_overlaps_between_callers").values())
