"""The audit finds sites that serve several types, and raises no alarm at those that do not."""

import pytest
from clingctl.tool import audit, build, clingctl, prose, sites_in, sites_of, weak_spots
from harness import LANDING_PADS

LEGGED = {f"(anonymous namespace)::Legged<{count}>" for count in (2, 4, 6)}


def mixed(report):
    """The names of the types that share a pool, for each site that has any."""
    sites = sites_of(report, "several_types")
    return [{one["name"] for one in site["types"] if one["shares_pool"]} for site in sites]


@pytest.mark.parametrize(
    "flags",
    [
        ["-g0", "-s"],
        ["-no-pie", "-fno-pie"],
        ["-Wl,-z,pack-relative-relocs", "-static-libstdc++", "-s"],
        ["-fno-rtti"],
    ],
    ids=" ".join,
)
def test_a_factory_whose_calls_clang_merged_is_found_by_its_vtables(flags):
    report = audit(build("classes.cpp", "-fbuiltin", *flags, cc="clang++-19"), "factory")
    assert mixed(report) == [LEGGED] and report["verdict"]["percent"] < 5


def test_the_text_names_the_types_and_the_threshold_fails():
    program = build("classes.cpp", "-fbuiltin", "-fno-rtti", cc="clang++-19")
    result = clingctl("audit", "--fail-under", "90", program, "factory")
    assert result.returncode == 1 and "Weak spot: several types" in result.stdout
    assert all(name in prose(result.stdout) for name in LEGGED)


def test_objects_that_are_never_freed_are_sampled():
    assert [len(names) for names in mixed(audit(build("classes.cpp", "-O0"), "kept"))] == [2]


def test_classes_with_their_own_site_or_size_class_and_half_built_objects_are_no_alarm():
    report = audit(build("classes.cpp", "-O0"), "factory", "unequal", "trees")
    assert not weak_spots(report) and report["verdict"]["percent"] == 100
    seen = [{one["name"].split("::")[-1] for one in site["types"]} for site in report["sites"]]
    assert {"Legged<2>", "Centipede"} in seen and {"Node", "Named", "Branch"} in seen
    assert not weak_spots(audit(build("classes.cpp", "-O0", "-fno-rtti"), "factory", "trees"))


@pytest.mark.parametrize("flags", [[], ["-no-pie", "-fno-pie"], ["-s"]], ids=" ".join)
def test_tables_of_functions_are_types_but_other_pointers_into_the_program_are_not(flags):
    program = build("records.c", *flags)
    [names] = mixed(audit(program, "descriptors"))
    assert len(names) == 2 and ("-s" in flags or names == {"dog", "cat"})
    words = ["one_descriptor", "lookalikes", "states", "direct_calls", "hook"]
    assert not weak_spots(audit(program, *words))


@pytest.mark.parametrize(
    "cc, flags",
    [
        ("gcc", []),
        ("gcc", ["-Os", "-fno-plt", LANDING_PADS, "-DJOB_SIZE=64"]),
        ("clang-19", ["-fno-omit-frame-pointer"]),
    ],
    ids=str,
)
def test_constructors_that_jump_to_the_allocator_are_found_in_the_code(cc, flags):
    report = audit(build("records.c", *flags, cc=cc), "tail_calls", "wrapped_tail_calls")
    found = {frozenset(site["tail_callers"]) for site in sites_of(report, "tail_calls")}
    assert found == {frozenset({"user_new", "job_new"}), frozenset({"door_new", "gate_new"})}
    assert report["verdict"]["percent"] < 5


@pytest.mark.parametrize("flag", ["-fno-optimize-sibling-calls", "-DJOB_SIZE=200"])
def test_constructors_with_a_frame_or_a_size_class_of_their_own_are_no_alarm(flag):
    assert not weak_spots(audit(build("records.c", flag), "tail_calls"))


def test_sampling_follows_no_pointer_to_memory_that_is_protected_or_going():
    plugin = build("plugin.c", "-O0", "-shared", "-fPIC", "-DSIZE=64")
    report = audit(build("records.c"), plugin)
    assert sites_in(report, "wild")[0]["allocations"] > 1500 and not mixed(report)


def test_types_are_seen_before_freed_objects_are_zeroed():
    program = build("classes.cpp", "-fbuiltin", "-fno-rtti", cc="clang++-19")
    assert mixed(audit(program, "factory", flags=["-o", "zero=1"])) == [LEGGED]
