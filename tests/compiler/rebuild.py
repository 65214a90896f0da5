"""Builds the programs of this folder with cling-cc."""

import functools
from pathlib import Path

import pytest
from harness import BUILD, SUPPORT, compile_program, run

PROGRAMS = Path(__file__).parent / "programs"
PLUGIN = BUILD / "src/compiler/cling-plugin.so"
NULLIFY, CONTEXT, BOTH = "-fcling=nullify", "-fcling=context", "-fcling=nullify,context"


def driver(name="cling-cc"):
    if not PLUGIN.exists():
        pytest.skip("the compiler plugin is not built (it needs llvm-19-dev)")
    return PLUGIN.parent / name


@functools.cache
def not_rebuilt():
    """main() and the helpers of every program of cases, compiled by GCC."""
    sources = [SUPPORT / "cases.c", SUPPORT / "sites.S", PROGRAMS / "outside.c"]
    return compile_program(sources, flags=["-r", "-fPIC"], name="outside.o")


@functools.cache
def rebuild(source, *flags, cases=True):
    """With the optimiser's knowledge of malloc left on, as in a user's build."""
    compiler = driver("cling-c++" if source.endswith(".cpp") else "cling-cc")
    sources = [PROGRAMS / source, *([not_rebuilt()] if cases else [])]
    return compile_program(
        sources, cc=compiler, flags=["-fbuiltin", *flags], depends=[PLUGIN, compiler]
    )


def cases_of(source):
    lines = (PROGRAMS / source).read_text().splitlines()
    return [line[len("CASE(") : -1] for line in lines if line.startswith("CASE(")]


def passes(*command, options="", **keywords):
    """Runs a rebuilt program, with no preload. It must succeed without a word from the library."""
    result = run(command, options, preload=None, **keywords)
    if result.returncode == 77:
        pytest.skip(result.stderr)
    assert result.returncode == 0 and ("stats=1" in options or not result.stderr), result.stderr
    return result
