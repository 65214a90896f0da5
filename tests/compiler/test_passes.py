"""Which stores the plugin leaves out or moves, seen in the code that it makes."""

import re

import pytest
from compiler.rebuild import NULLIFY, PROGRAMS, driver
from harness import INCLUDE, MACHINE, SUPPORT, need, run

LOG = "call void @cling_pointer_stored"


def code_of(source, *flags):
    command = [driver(), NULLIFY, "-O2", "-S", "-emit-llvm", "-o", "-", *flags, source]
    result = run([*command, f"-I{SUPPORT}", f"-I{INCLUDE}", "-D_GNU_SOURCE"], preload=None)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def functions():
    code = code_of(PROGRAMS / "stores.c", "-fno-unroll-loops")
    return dict(re.findall(r"^define [^@]*@(\w+)(.*?)^}", code, re.M | re.S))


def blocks_that_log(function):
    return [block for block in function.split("\n\n") if LOG in block]


@pytest.mark.parametrize(
    "name",
    [
        "steps_on",
        "stores_no_heap_pointer",
        "stores_a_number",
        "overwritten_before_any_call",
        "in_a_local_that_ends_before_any_call",
    ],
)
def test_stores_that_need_no_log_have_none(functions, name):
    assert "store " in functions[name] and LOG not in functions[name]


@pytest.mark.parametrize("name", ["steps_another", "steps_after_a_call"])
def test_arithmetic_is_logged_unless_the_location_is_known_to_be(functions, name):
    assert LOG in functions[name]


@pytest.mark.parametrize(
    "name", ["overwritten_after_a_call", "overwritten_on_one_path", "each_in_its_own_place"]
)
def test_a_store_is_logged_if_a_free_might_find_it(functions, name):
    assert LOG in functions[name]


def test_a_copy_is_logged_if_its_type_may_hold_a_pointer(functions):
    assert "@cling_pointers_copied" in functions["copies_pointers"]
    assert "@cling_pointers_copied" not in functions["copies_numbers"]


def test_logging_leaves_a_loop_that_cannot_free(functions):
    (block,) = blocks_that_log(functions["loop_that_cannot_free"])
    assert "store ptr" not in block


@pytest.mark.parametrize("name", ["loop_that_calls", "loop_that_waits"])
def test_logging_stays_in_a_loop_during_which_the_object_may_be_freed(functions, name):
    assert any("store ptr" in block for block in blocks_that_log(functions[name]))


@pytest.mark.parametrize("source", ["invalidation.c", "no_alarm.c"])
def test_code_for_the_widest_vectors_is_well_formed(source):
    widest = {"x86_64": "x86-64-v4", "aarch64": "armv8-a"}[MACHINE]
    code = code_of(PROGRAMS / source, "-O3", f"-march={widest}")
    assert re.search(r"store <\d+ x ptr>", code)
    checked = run([need("opt-19"), "-passes=verify", "-disable-output"], preload=None, input=code)
    assert checked.returncode == 0, checked.stderr
