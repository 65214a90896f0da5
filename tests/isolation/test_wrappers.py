"""Two types of the same size never share a byte, whatever wrapper they come through."""

import pytest
from harness import MACHINE
from isolation.shapes import BUILDS, EVERY_CASE, NEW_FORMS, SMALL, cases_with, ledgers

SEPARATED = [
    *["direct", "xmalloc", "nested_2", "nested_3", "nested_4", "nested_6", "tail_call"],
    *["header", "big_header", "aligned_by_hand", "posix_memalign", "calloc", "memset"],
    *["bookkeeping", "record_before", "record_after", "mutex", "logging", "retry_loop"],
    *["alloca", "array_over_xmalloc", "array_over_saved_rbp", "array_over_alloca", "big_frame"],
    *["realigned_stack", "realigned_alloca", "recursion", "setjmp", "stack_arguments"],
    *["cold_part", "variadic", "function_pointer", "out_parameter"],
    *["pair_first", "pair_second", "low_tag", "high_tag"],
    *["realloc_of_null", "all_in_one", "grown", "grown_from_xmalloc", "grown_from_null", "shrunk"],
    *["grown_before_return", "trimmed_before_return", "reshaped_before_return"],
    *["strdup", "strndup", "xstrdup", "wcsdup", "reallocarray"],
    *[*NEW_FORMS, "std_allocator", "virtual_allocator", "class_operator_new", "try_block"],
]

# The limits that docs/threat-model.md lists. If one of them goes, so should its entry there.
MERGED_BY_DEFAULT = [
    *["out_parameter_one_size", "grown_from_null_two_sizes", "struct_in_memory", "unique_ptr"],
    *["member_buffer", "boxed", "handle", "asprintf", "failed_at_first"],
]
# On aarch64 these happen to return with the pointer still in a result register, so they are apart.
POINTER_LEFT_IN_X0 = ["struct_in_memory", "unique_ptr", "boxed"]
MERGED_WHILE_MEMORY_IS_REUSED = ["no_unwind_information", "one_site"]


def assert_apart_although_reused(result):
    assert cases_with("shared", result) == []
    assert cases_with("shifted", result) == []
    # Otherwise the run never left one-time memory, and shows nothing about pools.
    assert cases_with("reused", result) == list(result)


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("shape", SEPARATED)
def test_types_meet_on_glibc_and_never_under_the_library(shape, build):
    assert cases_with("shared", ledgers(shape, build, preload=None))
    assert_apart_although_reused(ledgers(shape, build))
    assert_apart_although_reused(ledgers(shape, build, "probe=0"))


@pytest.mark.parametrize(
    "build", [pytest.param(b, marks=[] if b == "gcc-O2" else pytest.mark.full) for b in BUILDS]
)
@pytest.mark.parametrize("shape", SEPARATED)
def test_every_order_at_every_size(shape, build):
    assert_apart_although_reused(ledgers(shape, build, cases=EVERY_CASE))


@pytest.mark.parametrize("options", ["policy=context", "policy=once", "hot_percent=0:zero=1"])
def test_other_settings_separate_no_less(options):
    merged = [shape for shape in SEPARATED if cases_with("shared", ledgers(shape, options=options))]
    assert merged == []


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("shape", NEW_FORMS)
def test_a_statically_linked_operator_new_is_seen_through(shape, build):
    assert cases_with("shared", ledgers(shape, build, preload=None, kind="static"))
    assert cases_with("shared", ledgers(shape, build, "unwind_depth=0", kind="static"))
    for options in ("", "probe=0"):
        assert_apart_although_reused(ledgers(shape, build, options, kind="static"))


@pytest.mark.parametrize("probe", [1, 0])
@pytest.mark.parametrize("depth", range(7))
def test_unwind_depth_is_the_number_of_wrappers_seen_through(depth, probe):
    nested = ["direct", "xmalloc", *(f"nested_{n}" for n in range(2, 8))]
    options = f"unwind_depth={depth}:probe={probe}"
    assert_apart_although_reused(ledgers(nested[depth], options=options))
    assert cases_with("shared", ledgers(nested[depth + 1], options=options))


def test_the_default_depth_is_six():
    assert cases_with("shared", ledgers("nested_7"))
    assert_apart_although_reused(ledgers("nested_7", options="unwind_depth=7"))


@pytest.mark.parametrize("shape", MERGED_BY_DEFAULT)
def test_known_limit_of_the_default_that_stricter_settings_remove(shape):
    cases = [f"latecomer:{SMALL}"]
    if MACHINE != "aarch64" or shape not in POINTER_LEFT_IN_X0:
        assert cases_with("shared", ledgers(shape, cases=cases)) == cases
    for options in ("probe=0", "policy=context"):
        result = ledgers(shape, options=options)
        if shape == "asprintf":  # In glibc 2.41, these few objects all get one-time memory.
            assert result.pop("batches:40000")["shared"] == 0
        assert_apart_although_reused(result)


@pytest.mark.parametrize("shape", MERGED_WHILE_MEMORY_IS_REUSED)
def test_known_limit_that_only_one_time_memory_removes(shape):
    for options in ("", "probe=0", "policy=context"):
        assert cases_with("shared", ledgers(shape, options=options))
    assert cases_with("shared", ledgers(shape, options="policy=once")) == []


def test_a_programs_own_arena_is_beyond_every_policy(policy):
    assert cases_with("shared", ledgers("own_arena", options=f"policy={policy}"))


def test_callers_stay_apart_once_the_mixes_of_a_recursive_wrapper_stop_counting():
    assert cases_with("shared", ledgers("branching_recursion", preload=None))
    result = ledgers("branching_recursion")
    assert cases_with("shared", result) == []
    assert cases_with("reused", result)
