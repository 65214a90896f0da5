"""Clang's allocation tokens."""

import pytest
from compiler.rebuild import PROGRAMS, cases_of, passes
from harness import LIBRARY, compile_program, need, run
from support.cases import LINK_CLING, Program

TOKENS = Program(__file__, "tokens.cpp", flags=LINK_CLING)


@pytest.mark.parametrize("options", ["", "policy=context"])
@pytest.mark.parametrize("case", cases_of("tokens.cpp"))
def test_the_interface(case, options):
    passes(TOKENS, case, options=options)


@pytest.mark.parametrize("options", ["policy=once", "policy=trap"])
def test_the_interface_where_nothing_is_reused(options):
    for case in set(cases_of("tokens.cpp")) - {"one_token_reuses_its_memory"}:
        passes(TOKENS, case, options=options)


def typed(*flags):
    flags = ["-fbuiltin", "-fsanitize=alloc-token", *flags, *LINK_CLING]
    return compile_program(PROGRAMS / "typed.cpp", "clang++-22", flags, depends=[LIBRARY])


def test_what_clang_emits_links_and_runs():
    program = typed()
    assert "__alloc_token__Znwm" in run([need("nm"), "-u", program], preload=None).stdout
    assert passes(program).stdout == "0\n"


def test_a_programs_own_operator_new_is_still_called():
    assert passes(typed("-DOWN_NEW", "-fno-sized-deallocation")).stdout == "200\n"


def test_tokens_follow_another_malloc_that_comes_first():
    """Its free would not know the library's memory."""
    result = run([typed()], preload="libc.so.6")
    assert (result.returncode, result.stderr) == (0, "")
