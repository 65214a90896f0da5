"""clingctl top and profile: which site holds what."""

import re

import pytest
from clingctl.tool import PYTHON, assert_refused, clingctl
from harness import ROOT, run
from live.subject import (
    AT_ONCE,
    PROGRAMS,
    build,
    functions_of,
    held_at,
    place,
    places_of,
    pprof,
    stats,
    subject,
    succeeds,
    top,
)

MIB = 1 << 20
# A wrapper's first objects come before it is known to be one, and are listed at the wrapper.
EARLY_MAX = 100


def test_each_site_has_its_own_objects(policy):
    with subject(f"policy={policy}") as process:
        process.do("records 5000", "buffers 3", "named 7")
        report = top(process)
    assert held_at(report, place("wrapper")) == 5000
    assert held_at(report, place("wrapper"), "live_bytes") == 5000 * 48
    assert 5000 - EARLY_MAX < held_at(report, place("records")) <= 5000
    assert held_at(report, place("buffers")) == 3
    sizes = [site["live_bytes"] for site in report["sites"]]
    assert sizes == sorted(sizes, reverse=True) and sum(sizes) == report["live_bytes"]
    busiest = max(report["sites"], key=lambda site: site["live_objects"])
    assert places_of(busiest) == [place("wrapper"), place("records")]
    assert bool(busiest["callers"]) == (policy == "context")


def test_the_table_names_function_file_and_line():
    with subject() as process:
        process.do("records 5000", "named 2000")
        lines = succeeds("top", "--pid", process.pid, "--top", 2, *AT_ONCE).splitlines()
    assert re.fullmatch(r"process \d+ \(subject\): 3\d\dK bytes in 7,0\d\d objects .*", lines[0])
    site = rf" +23\dK +\d\d\.\d% +4,9\d\d +keep_records\S* at subject.c:{place('records')[1]}"
    assert re.fullmatch(site, lines[2])
    assert lines[3].endswith(f"via checked_alloc at subject.c:{place('wrapper')[1]}")
    assert "2,000" in lines[4] and lines[4].endswith("[named by the program]")


def test_a_sites_only_large_object_is_listed_at_the_site_and_not_at_its_callers():
    with subject() as process:
        process.do("buffers 1")
        site = top(process)["sites"][0]
        lines = succeeds("top", "--pid", process.pid, "--top", 1, *AT_ONCE).splitlines()
    assert places_of(site) == [place("buffers")] and site["callers"]
    assert re.search(rf" 1 +keep_buffers\S* at subject.c:{place('buffers')[1]}$", lines[2])
    assert lines[3:] and all(re.match(r" +from .* at subject.c:", line) for line in lines[3:])


@pytest.mark.parametrize("policy", ["once", "trap"])
def test_dangling_pointers_are_listed_by_site(policy):
    with subject(f"policy={policy}:collect=1") as process:
        process.do("buffers 3", "dangle 1000", "collect")
        report = top(process, [*AT_ONCE, "--sort", "dangling"])
        text = succeeds("top", "--pid", process.pid, "--top", 1, *AT_ONCE)
    assert place("dangling") in places_of(report["sites"][0])
    assert held_at(report, place("dangling"), "dangling_bytes") == 1000 * 96
    assert re.search(r"still pointed to\n.*\n.* 9\d\S*K  dangle\S* at subject.c:", text)


def test_a_leak_stands_out_beside_larger_sites():
    with subject() as process:
        process.do("buffers 50", "records 5000", "leak")
        report = top(process, ["--interval", "0.3", "--sort", "growth"])
        text = succeeds("top", "--pid", process.pid, "--interval", "0.3", "--top", 1)
    first = report["sites"][0]
    assert place("leak") in places_of(first)
    assert first["growth_bytes"] == 1024 * first["growth_objects"] > 0
    assert held_at(report, place("buffers"), "growth_bytes") == 0
    largest, _, growing = text.partition("Grew most\n")
    assert "leak at" not in largest and re.search(r" \+\S+  leak at subject.c:", growing)


@pytest.mark.parametrize("options", ["policy=once", "hot_percent=0"])
def test_objects_that_stay_are_counted_exactly_while_all_around_them_changes(options):
    with subject(options) as process:
        process.do("churn 300")
        for _ in range(4):
            report = top(process, ["--interval", "0.001"])
            assert held_at(report, place("survivors")) == 300
            assert held_at(report, place("survivors"), "growth_objects") == 0


def test_a_process_that_stands_still_in_the_middle_of_a_change():
    with subject("policy=once") as process:
        process.do("scatter 4", "trim")
        torn = run([PYTHON, "-B", PROGRAMS / "tear.py", ROOT / "src", process.pid], preload=None)
        assert (torn.returncode, torn.stderr) == (0, "")
        assert held_at(top(process), place("scattered")) == 4


def test_a_terabyte_of_spent_addresses_is_leapt_over():
    with subject("policy=once") as process:
        process.do("scatter 1024")
        assert stats(process)["statistics"]["address_space_bytes"] > 1 << 40
        assert held_at(top(process), place("scattered")) == 1024


@pytest.mark.full
@pytest.mark.except_policy("trap", reason="a page of addresses for each of 33 million objects")
def test_four_gibibytes_of_small_objects(policy):
    with subject(f"policy={policy}") as process:
        process.do("fill 4096")
        assert held_at(top(process), place("fill"), "live_bytes") == 4096 * MIB


def test_a_plugins_objects_are_not_named_after_it_has_gone():
    plugin = build("plugin.c", "-shared", "-fPIC")
    with subject() as process:
        process.do(f"plugin 1 {plugin}")
        assert "in a module since unloaded" in succeeds("top", "--pid", process.pid, *AT_ONCE)
        process.do(f"plugin 0 {plugin}")
        assert held_at(top(process), place("plugin", "plugin.c")) == 1000


def test_a_stripped_program_keeps_its_offsets():
    with subject(command=[build("subject.c", "-s", "-no-pie")]) as process:
        process.do("buffers 1")
        text = succeeds("top", "--pid", process.pid, *AT_ONCE)
    assert re.search(r" subject\+0x40\w{4}\n", text) and "Some frames have no name" in text


def test_pprof_reads_each_path_as_a_stack(tmp_path):
    with subject() as process:
        process.do("records 5000", "buffers 3")
        report = top(process)
        table = pprof(process, tmp_path, "-top", "-unit=B")
        traces = pprof(process, tmp_path, "-traces", "-lines", "-sample_index=inuse_objects")
    assert "File: subject\n" in table and "Type: inuse_space\n" in table
    assert f" of {report['live_bytes']}B total" in table
    assert re.search(r"^ +240000B .* checked_alloc$", table, re.M)
    stack = r"(\d+) +checked_alloc \S+/subject.c:{}\S*\n +keep_records\S* \S+/subject.c:{}\b"
    count = re.search(stack.format(place("wrapper")[1], place("records")[1]), traces)[1]
    assert int(count) == held_at(report, place("records"))


def test_pprof_reads_a_heap_with_no_paths(tmp_path):
    with subject("pools=0") as process:
        process.do("records 10")
        assert "all sites, under pools=0" in pprof(process, tmp_path, "-raw")


def test_a_profile_that_cannot_be_written_gets_one_line(tmp_path):
    with subject() as process:
        for path, cause in [(tmp_path / "no" / "file", "No such file"), ("/dev/full", "No space")]:
            assert_refused(clingctl("profile", "--pid", process.pid, "-o", path), cause)


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_a_cxx_program(optimisation, tmp_path):
    with subject(command=[build("shop.cpp", optimisation)]) as process:
        report = top(process)
        text = succeeds("top", "--pid", process.pid, *AT_ONCE)
        assert "shop::Ledger::add" in pprof(process, tmp_path, "-top")
    assert held_at(report, place("order", "shop.cpp"), "live_bytes") == 4000 * 256
    assert any("_Rb_tree" in name for name in functions_of(report["sites"][2]))
    assert re.search(rf"% +1 +main at shop.cpp:{place('journal', 'shop.cpp')[1]}\n", text), text
    assert "shop::Ledger::add(" in text and max(map(len, text.splitlines())) < 160
