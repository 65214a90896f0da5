"""The protection matrix: our own columns are as intended, and the manual shows what happens."""

import pytest
from matrix.table import (
    COLUMNS,
    CONTAINED,
    REACHED,
    ROWS,
    STOPPED,
    documented,
    observe_column,
    render,
    split_page,
)

# The shapes in which a stale pointer reaches another object, from the strongest setting down.
BEYOND_ALL = {"own_arena"}
BEYOND_EXACT_CONTEXTS = BEYOND_ALL | {"one_site"}
MERGED_BY_THE_OPTIMISER = {"folded_calls", "factory", "tail_constructors"}
BEYOND_CONTEXT = BEYOND_EXACT_CONTEXTS | MERGED_BY_THE_OPTIMISER | {"handle_6"}
BEYOND_SITE = BEYOND_CONTEXT | {"php_values", "mjs_parser_and_builtin", "mjs_two_parsers"}
BEYOND_SITE |= {"out_parameter_one_size", "handle"}

# For each of our columns: what is beyond it, and its verdict on any other stale access.
INTENDED = {
    "`site`": (BEYOND_SITE, CONTAINED),
    "`context`": (BEYOND_CONTEXT, CONTAINED),
    "`once`": (BEYOND_ALL, CONTAINED),
    "`once`, `collect=1`": (BEYOND_ALL | {"encoded"}, CONTAINED),
    "`trap`": (BEYOND_ALL, STOPPED),
    "Rebuilt: tokens": (BEYOND_SITE - {"tail_constructors"}, CONTAINED),
    "Rebuilt: no flag": (BEYOND_SITE - MERGED_BY_THE_OPTIMISER, CONTAINED),
    "Rebuilt: `context`": (BEYOND_EXACT_CONTEXTS, CONTAINED),
    "Rebuilt: `nullify`": (BEYOND_ALL | {"encoded"}, STOPPED),
}


def intended(name, row):
    if name == "glibc":
        return REACHED
    beyond, otherwise = INTENDED[name]
    shape, *arguments = ROWS[row].split()
    if beyond & {shape, *arguments}:
        return REACHED
    return STOPPED if "free" in arguments else otherwise


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_is_as_intended_and_as_documented(name):
    observed = observe_column(name)
    if name in ("glibc", *INTENDED):
        assert observed == {row: intended(name, row) for row in ROWS}
    assert observed == documented()[name]


def test_the_manual_has_exactly_the_generated_rows_and_columns():
    assert documented().keys() == COLUMNS.keys()
    assert render(documented()) == split_page()[1]
