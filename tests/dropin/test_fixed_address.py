"""Executables that are not position-independent, such as node and Debian's python3."""

import pytest
from support.cases import GLIBC, Program

HASH_STYLES = pytest.mark.parametrize("style", ["gnu", "sysv"])


def program(source, style, *flags):
    fixed = ["-fno-pie", "-no-pie", f"-Wl,--hash-style={style}"]
    return Program(__file__, source, flags=[*fixed, *flags])


@HASH_STYLES
def test_taking_mallocs_address_does_not_count_as_replacing_it(cling, style):
    """Without unwinding, an operator new that forwarded to malloc would be a single site."""
    command = program("taken_addresses.cpp", style), "use_new_at_two_sites"
    assert GLIBC.check(*command)["shared"] > 0
    assert cling.check(*command, options="unwind_depth=0")["shared"] == 0


@HASH_STYLES
def test_a_replaced_operator_is_still_found(heap, style):
    own = program("own_operators.cpp", style, "-DREPLACE_SINGLE", "-Wno-sized-deallocation")
    assert heap.check(own, "use_every_form") == {"news": 6, "deletes": 6}
