"""The drivers, and the manual's flags for plain compilers, keep each type's allocations apart."""

import re

import pytest
from compiler.rebuild import BOTH, PLUGIN, PROGRAMS, driver, passes, rebuild
from harness import ROOT, compile_program, need, run

SLOW = pytest.mark.full


def merged(cc, cxx, flags, depends=()):
    """The ways of merging.cpp in which two types shared an address."""
    flags = ["-fbuiltin", "-g0", "-w", *flags]
    helpers = compile_program(PROGRAMS / "merging_helpers.c", cc, [*flags, "-c"], "h.o", depends)
    result = run(compile_program([PROGRAMS / "merging.cpp", helpers], cxx, flags, depends=depends))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


def merged_by_drivers(flags):
    return merged(driver(), driver("cling-c++"), flags.split(), [PLUGIN, driver()])


def flags_in_the_manual(name):
    page = (ROOT / "docs/rebuilding.md").read_text()
    return re.search(rf'^{name}="(.*?)"', page, re.M | re.S)[1].replace("\\\n", " ").split()


@pytest.mark.parametrize(
    "flags",
    ["-O1", "-O2", "-O2 -flto", "-O3 -flto=thin"]
    + [
        pytest.param(flags, marks=SLOW)
        for flags in ("-O0", "-Og", "-O3", "-Os", "-Oz", "-Oz -flto", f"-O2 {BOTH}")
    ],
)
def test_the_drivers_keep_types_apart_with_no_flag(flags):
    assert merged_by_drivers(flags) == []


def test_the_drivers_can_be_told_to_optimise_as_clang_does():
    assert {"factory", "calloc_table"} <= set(merged_by_drivers("-O2 -fno-cling-sites"))


def test_loops_by_tail_calls_still_need_no_stack():
    passes(rebuild("tail_loops.c", cases=False))


@pytest.mark.parametrize(("cc", "cxx"), [("gcc", "g++"), ("clang-19", "clang++-19")])
def test_a_plain_compiler_merges_types(cc, cxx):
    assert {"malloc_alone", "calloc_table"} <= set(merged(cc, cxx, ["-O2"]))


LEVELS = ["-O2"] + [pytest.param(level, marks=SLOW) for level in ("-O1", "-O3", "-Os", "-O2 -flto")]


@pytest.mark.parametrize("level", LEVELS)
def test_the_manuals_flags_for_gcc_keep_types_apart(level):
    assert merged("gcc", "g++", [*level.split(), *flags_in_the_manual("GCC_FLAGS")]) == []


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("version", [19, pytest.param(22, marks=SLOW)])
def test_the_manuals_flags_for_clang_keep_types_apart(version, level):
    flags = [*level.split(), *flags_in_the_manual("CLANG_FLAGS")]
    if "-flto" in flags:
        need(f"ld.lld-{version}")
        flags += flags_in_the_manual("CLANG_LTO_LINK_FLAGS")
    assert merged(f"clang-{version}", f"clang++-{version}", flags) == []
