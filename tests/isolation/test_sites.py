"""The life of a site: cold, counted, named by the program, over the limit, and unloaded."""

import emulator
import pytest
from harness import LIBRARY, run, statistics
from isolation.shapes import (
    BUILDS,
    LARGE,
    LINK_LIBRARY,
    SMALL,
    build,
    cases_with,
    counts,
    driver,
    ledgers,
    parse_counts,
)

MANY_SITES, OBJECT_SIZE = 4096, 256
EXPLICIT = ["malloc_at", "calloc_at", "aligned_alloc_at", "realloc_at"]
EXPLICIT += ["site_macro", "type_descriptor"]

reuses_addresses = pytest.mark.not_emulated("it loads each plugin at a new address")


def many_sites(mode, options=""):
    program = build("gcc-O0", ["many_sites.c"], driver("ledger.c"))
    result = run([program, mode], f"stats=1:{options}")
    assert result.returncode == 0, result.stderr
    return parse_counts(result.stdout), statistics(result.stderr)


@emulator.measures_memory
def test_thousands_of_cold_sites_cost_far_less_than_a_page_each():
    output, _ = many_sites("keep")
    assert output["memory"]["growth"] < MANY_SITES * (OBJECT_SIZE + 512)


def test_thousands_of_warm_sites_stay_apart():
    output, stats = many_sites("churn")
    assert output["ledger"]["shared"] == 0
    assert output["ledger"]["reused"] >= MANY_SITES
    assert stats["plain_sites"] >= MANY_SITES
    assert stats["sites_over_limit"] == 0


def test_sites_past_the_limit_get_one_time_memory_and_are_counted():
    output, stats = many_sites("churn", "site_limit=100")
    ledger = output["ledger"]
    assert ledger["shared"] == 0
    assert stats["sites"] <= 100
    assert stats["sites_over_limit"] >= MANY_SITES - 100
    assert 0 < ledger["reused"] <= 100 * ledger["objects"] / MANY_SITES


@pytest.mark.parametrize("limit", [1, 2, 3, 4, 5, 6])
def test_a_limit_that_falls_among_wrappers_merges_nothing(limit):
    assert cases_with("shared", ledgers("nested_4", options=f"site_limit={limit}")) == []


@pytest.mark.parametrize("name", ["gcc-O0", "gcc-O2", "clang-O2"])
@pytest.mark.parametrize("shape", EXPLICIT)
def test_explicit_sites_keep_types_apart_without_unwinding(shape, name):
    assert cases_with("shared", ledgers(shape, name, "pools=0", kind="explicit"))
    for options in ("", "unwind_depth=0"):
        result = ledgers(shape, name, options, kind="explicit")
        assert cases_with("shared", result) == []
        assert cases_with("reused", result)


@pytest.mark.parametrize("name", ["gcc-O0", "gcc-O2", "clang-O2"])
def test_statistics_have_the_columns_of_the_papers_table_1(name):
    steps = counts(build(name, ["known_sites.c"], LINK_LIBRARY))
    assert steps["plain"] == {
        **{"plain_sites": 2, "wrappers": 0, "unwound_sites": 0},
        **{"small_requests": 1000, "large_requests": 1000},
        **{"small_frees": 1000, "large_frees": 1000},
    }
    assert steps["wrapped"] == {
        **{"plain_sites": 0, "wrappers": 1, "unwound_sites": 3},
        **{"small_requests": 3000, "large_requests": 0},
        **{"small_frees": 3000, "large_frees": 0},
    }


@reuses_addresses
@pytest.mark.parametrize("name", BUILDS)
@pytest.mark.parametrize("size", [SMALL, LARGE])
def test_a_plugin_inherits_nothing_from_an_unloaded_one_at_its_address(size, name):
    host = build("gcc-O2", ["plugin_host.c"], [*driver("ledger.c"), "-rdynamic"])
    plugins = [build(name, ["plugin.c"], ["-shared", "-fPIC", f"-DTYPE={n}"]) for n in (1, 2)]
    command = [host, size, *plugins, *plugins]
    assert counts(command, preload=None)["ledger"]["shared"] > 0
    for options in ("", "probe=0", "policy=context"):
        output = counts(command, options)
        assert output["plugins"]["same_address"] > 0, "the loader chose new addresses"
        assert output["ledger"]["shared"] == 0, options
        assert output["ledger"]["reused"] > 0, options


@reuses_addresses
def test_an_unloading_is_noticed_when_another_preload_forwards_the_loaders_calls():
    host = build("gcc-O2", ["plugin_host.c"], [*driver("ledger.c"), "-rdynamic"])
    forwarder = build("gcc-O2", ["forwarder.c"], ["-shared", "-fPIC", "-fno-builtin"])
    plugins = [build("gcc-O2", ["plugin.c"], ["-shared", "-fPIC", f"-DTYPE={n}"]) for n in (1, 2)]
    output = counts([host, 48, *plugins * 20], preload=[forwarder, LIBRARY])
    assert output["plugins"]["same_address"] > 0, "the loader chose new addresses"
    assert output["ledger"]["shared"] == 0


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_a_plugin_that_is_loaded_again_gets_its_sites_back_and_no_other_does(identity):
    host = build("gcc-O2", ["plugin_host.c"], [*driver("ledger.c"), "-rdynamic"])
    flags = ["-shared", "-fPIC", f"-Wl,--build-id={identity}"]
    plugins = [build("gcc-O2", ["plugin.c"], [*flags, f"-DTYPE={n}"]) for n in (1, 2)]
    found = {}
    for times in (20, 200):
        result = run([host, 48, *plugins * times], "stats=1")
        assert parse_counts(result.stdout)["ledger"]["shared"] == 0
        found[times] = statistics(result.stderr)
    assert found[200]["sites"] <= found[20]["sites"] + 10
    assert found[200]["pools"] <= found[20]["pools"] + 10
    assert found[200]["probes"] <= found[20]["probes"] + 10
