"""What only aarch64 has: signed return addresses, landing pads, tags and larger pages."""

import json
import re
from pathlib import Path

import emulator
import pytest
from clingctl.tool import PROGRAMS as CLINGCTL_PROGRAMS
from collector.test_collector import PROGRAM as COLLECTED
from collector.test_collector import SMALL_BUDGET, assert_reclaims_nothing
from harness import BUILD, EMULATED, LIBRARY, SYSTEM, compile_program, need, run
from isolation.shapes import SOME_CASES, cases_with, counts, driver
from probe.test_libunwind import ARM_MARKS
from support.cases import KIB, LINK_CLING, SHARED, SITE, Binary, Heap, Program

TESTS = Path(__file__).parent.parent
PROBE = "../../probe/programs"
STUBS = Program(__file__, "stubs.c", f"{PROBE}/probed.c", flags=[f"-I{TESTS}/probe/programs"])
CONTRACT = Program(str(TESTS / "contract/test_family.py"), "family.c")


def test_the_library_is_marked_for_landing_pads_and_the_guarded_control_stack():
    assert re.search(ARM_MARKS, run([need("readelf"), "-n", LIBRARY], preload=None).stdout)


@pytest.mark.parametrize("cc", ["gcc", "clang-19"])
@pytest.mark.parametrize("protection", ["pac-ret+leaf", "pac-ret+b-key"])
@pytest.mark.parametrize("shape", ["xmalloc", "nested_3", "cold_part", "array_over_alloca"])
def test_wrappers_are_found_whichever_key_signs_their_returns(shape, protection, cc):
    sources = [TESTS / "isolation/programs" / f"shape{name}.c" for name in ("", "s_returning")]
    sources += [TESTS / "isolation/programs/shapes_frames.c"]
    flags = [*driver("orders.c", "ledger.c"), f"-mbranch-protection={protection}"]
    result = counts([compile_program(sources, cc=cc, flags=flags), shape, *SOME_CASES])
    assert cases_with("shared", result) == [] and cases_with("reused", result) == SOME_CASES


@pytest.mark.parametrize("protection", ["pac-ret", "pac-ret+b-key"])
def test_a_signed_return_is_probed_and_exceptions_pass(protection):
    sources = (f"{PROBE}/unwinding.cpp", f"{PROBE}/probed.c")
    program = Program(__file__, *sources, flags=[f"-mbranch-protection={protection}"])
    assert SITE.check(program, "the_function_may_throw")["planted"] > 0


def test_a_signal_handler_may_unwind_from_each_instruction_of_a_stub():
    case = "a_signal_handler_may_unwind_from_each_instruction_of_a_stub"
    assert SITE.check(STUBS, case)["steps"] > 8


def test_a_probed_function_may_return_by_a_jump():
    assert SITE.check(STUBS, "a_function_may_return_by_a_jump")["planted"] > 0


def test_the_collector_counts_a_pointer_whatever_its_top_byte():
    program = Program(__file__, "tagged.c", flags=LINK_CLING)
    case = "keep_tagged_pointers_to_freed_objects"
    assert Heap("once").check(program, case, options="collect=1")["objects"] >= 900


@pytest.mark.parametrize("policy", ["once", "trap"])
@pytest.mark.parametrize("case", ["a_global", "the_stack", "thread_local_data", "a_small_object"])
def test_the_collector_withholds_an_object_until_its_pointer_goes(case, policy):
    Heap(policy).check(COLLECTED, case, 508 * KIB, options=SMALL_BUDGET)


@pytest.mark.skipif(not EMULATED, reason="a kernel has ptrace")
def test_without_ptrace_the_collector_says_once_that_threads_stop_it():
    result = Heap("once").run(COLLECTED, "obstructed", "none", options=SMALL_BUDGET)
    assert_reclaims_nothing(result)


@pytest.mark.skipif(not EMULATED, reason="only the emulator can change the size of a page")
@pytest.mark.parametrize("page_size", [16 * KIB, 64 * KIB])
@pytest.mark.parametrize("policy", ["site", "context", "once", "trap"])
def test_the_contract_holds_with_larger_pages(policy, page_size):
    warning = "cling: trapping is off: it needs pages of 4K\n" if policy == "trap" else ""
    for case in CONTRACT.cases("family.c"):
        if "every_power_of_two" not in case.values[0]:  # a gibibyte takes the emulator seconds
            result = Heap(policy).run(CONTRACT, *case.values, env={"QEMU_PAGESIZE": page_size})
            assert (result.returncode, result.stderr) == (0, warning), case.values


@pytest.mark.parametrize(
    ("cc", "flags"), [("gcc", []), ("gcc", ["-Os", "-fno-plt", "-DJOB_SIZE=64"]), ("clang-19", [])]
)
def test_the_audit_finds_constructors_that_jump_to_the_allocator(cc, flags):
    program = compile_program(CLINGCTL_PROGRAMS / "records.c", cc=cc, flags=flags)
    command = emulator.command(SYSTEM) if EMULATED else []
    command = [BUILD / "clingctl", "audit", "--json", "--", *command, program]
    result = run([*command, "tail_calls", "wrapped_tail_calls"], preload=None)
    found = {frozenset(site["tail_callers"]) for site in json.loads(result.stdout)["sites"]}
    assert found >= {frozenset({"user_new", "job_new"}), frozenset({"door_new", "gate_new"})}


@pytest.mark.parametrize("flags", [[], ["-fno-plt"]], ids=str)
def test_a_rule_holds_for_a_function_that_jumps_to_malloc(flags):
    library = Binary(__file__, "jumper.c", flags=[*SHARED, "-DLIBRARY"]).path
    program = Program(__file__, "jumper.c", flags=[library, *flags])
    assert SITE.check(program, "allocate_through_a_jump")["reuses"] > 0
    rule = {"CLING_RULES": "once:jump_to_malloc"}
    assert SITE.check(program, "allocate_through_a_jump", env=rule)["reuses"] == 0
