"""CLING_OPTIONS: its syntax, its complaints, and what the basic options do."""

import re
import signal

import emulator
import pytest
from contract.binaries import CONTRACT
from harness import INCLUDE, ROOT, statistics
from support.cases import GLIBC, MIB, SITE, figures

TABLE = (ROOT / "src" / "os" / "options.def").read_text()
NAMES = re.findall(r"^[A-Z]+\((\w+),", TABLE, re.MULTILINE)


def stderr_with(options, heap=SITE, sites=1):
    result = heap.run(CONTRACT, "known_requests", sites, options=options)
    assert result.returncode == 0, result.stderr
    assert re.fullmatch(r"pid=\d+\n", result.stdout)
    return result.stderr


@pytest.mark.parametrize("options", ["", ":", ",,:", "help=0:stats=0", "stats=1:stats=0"])
def test_the_library_is_silent_unless_asked(cling, options):
    assert stderr_with(options, cling) == ""


@pytest.mark.parametrize("separator", [":", ",", ": ", "::"])
def test_options_are_separated_by_colons_or_commas(separator):
    report = stderr_with(separator.join(["policy=once", "stats=1", ""]))
    assert re.match(r"cling: statistics version=1 pid=\d+ policy=once\n", report)


def test_help_lists_every_option_and_the_program_still_runs():
    lines = stderr_with("help=1").splitlines()
    assert all(line.startswith("cling: ") for line in lines)
    assert [re.match(r"cling: +(\w+)=", line)[1] for line in lines[1:]] == NAMES


def test_the_defaults_that_help_shows_are_accepted():
    defaults = re.findall(r"^cling:   (\w+=\w+) ", stderr_with("help=1"), re.MULTILINE)
    assert "hot_percent=10" in defaults and "policy=site" in defaults
    assert stderr_with(":".join(defaults)) == ""


@pytest.mark.parametrize("setting", ["colour=1", "colour", "STATS=1", "stat=1", "statsx=1", "=1"])
def test_an_unknown_name_gets_one_line_that_lists_the_known_ones(setting):
    name = setting.split("=")[0]
    expected = f"cling: CLING_OPTIONS: unknown option '{name}' (allowed: {', '.join(NAMES)})\n"
    assert stderr_with(setting) == expected


@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [
        ("stats", "2", "0|1"),
        ("stats", "", "0|1"),
        ("pools", "off please", "0|1"),
        ("policy", "onc", "site|context|once|trap"),
        ("unwind_depth", "33", "0..32"),
        ("unwind_depth", "-1", "0..32"),
        ("unwind_depth", "1K", "0..32"),
        ("unwind_depth", str(2**64 + 1), "0..32"),
        ("address_budget", "1X", "K, M, G or T"),
        ("address_budget", "99999999999T", "K, M, G or T"),
        ("log_path", "", "a file name"),
    ],
)
def test_a_bad_value_gets_one_line_that_says_what_is_allowed(name, value, allowed):
    line = stderr_with(f"{name}={value}")
    start = f"cling: CLING_OPTIONS: bad value '{value}' for {name} (allowed: "
    assert line.startswith(start) and line.endswith(")\n") and line.count("\n") == 1
    assert allowed in line[len(start) :]


@pytest.mark.parametrize(
    "setting", ["x" * 100_000, "log_path=" + "x" * 100_000, "a\nb\x1b=1"], ids=len
)
def test_a_long_or_unprintable_setting_still_gets_one_clean_line(setting):
    line = stderr_with(setting)
    assert line.endswith(")\n") and line[:-1].isprintable() and len(line) < 600


def test_a_bad_setting_leaves_the_default_and_the_other_settings():
    report = stderr_with("colour=1:policy=never:stats=1")
    assert re.match(r".*'colour'.*\n.*'never'.*\ncling: statistics .* policy=site\n", report)


def test_statistics_have_a_version_and_every_field_of_the_header(cling):
    result = cling.run(CONTRACT, "known_requests", 1, options="stats=1")
    heading, *lines = result.stderr.splitlines()
    pid = figures(result)["pid"]
    assert heading == f"cling: statistics version=1 pid={pid} policy={cling.name}"
    assert all(re.fullmatch(r"cling:   \w+=\d+", line) for line in lines)
    struct = (INCLUDE / "cling.h").read_text().split("struct cling_stats {")[1].split("};")[0]
    assert set(re.findall(r"uint64_t (\w+);", struct)) <= set(statistics(result.stderr))


def test_statistics_count_what_the_program_did():
    few, many = (statistics(stderr_with("stats=1", sites=sites)) for sites in (1, 11))
    more = {name: many[name] - few[name] for name in many}
    assert (more["small_requests"], more["small_frees"]) == (10 * 1000, 10 * 400)
    assert (more["large_requests"], more["large_frees"]) == (10 * 3, 10 * 3)
    assert more["requests"] == 10 * 1003 and more["live_bytes"] == 10 * 600 * 64
    assert more["sites"] == 10 and more["pools"] == 10 * 2
    assert many["live_bytes"] <= many["resident_bytes"] <= many["address_space_bytes"]
    assert many["hot_bytes"] <= many["resident_bytes"]


def test_log_path_takes_the_output_and_appends(tmp_path):
    for _ in range(2):
        assert stderr_with(f"stats=1:log_path={tmp_path}/log") == ""
    assert (tmp_path / "log").read_text().count("cling: statistics ") == 2


def test_log_path_makes_no_file_while_there_is_nothing_to_say(tmp_path):
    assert stderr_with(f"log_path={tmp_path}/log") == ""
    assert list(tmp_path.iterdir()) == []


def test_log_path_gives_each_process_its_own_file(cling, tmp_path):
    pids = cling.check(CONTRACT, "fork_and_exit", options=f"stats=1:log_path={tmp_path}/log.%p.txt")
    assert {path.name for path in tmp_path.iterdir()} == {f"log.{p}.txt" for p in pids.values()}
    for pid in pids.values():
        assert f" pid={pid} " in (tmp_path / f"log.{pid}.txt").read_text()


def test_a_relative_log_path_does_not_follow_chdir(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    options = "stats=1:log_path=log"
    SITE.check(CONTRACT, "change_directory", "elsewhere", options=options, cwd=tmp_path)
    assert statistics((tmp_path / "log").read_text())


def test_a_quoted_log_path_may_hold_separators(tmp_path):
    assert stderr_with(f"log_path='{tmp_path}/a:b,c':stats=1") == ""
    assert statistics((tmp_path / "a:b,c").read_text())


def test_log_path_takes_faults_too(tmp_path):
    result = SITE.run(CONTRACT, "free_twice", 48, 0, options=f"log_path={tmp_path}/log")
    assert result.returncode == -signal.SIGABRT
    assert (tmp_path / "log").read_text().startswith("cling: double free of 0x")


def test_a_log_that_cannot_be_opened_is_named_once_and_stderr_is_used(tmp_path):
    report = stderr_with(f"stats=1:log_path={tmp_path}/missing/log")
    assert report.count(f"cling: cannot open {tmp_path}/missing/log: No such file") == 1
    assert statistics(report)["requests"] > 1000


def test_pools_0_gives_up_the_protection():
    case = "overlap_of_two_sites"
    assert GLIBC.check(CONTRACT, case)["overlaps"] > 500
    assert SITE.check(CONTRACT, case)["overlaps"] == 0
    assert SITE.check(CONTRACT, case, options="pools=0")["overlaps"] > 500


@pytest.mark.parametrize(
    "option", ["pools=0", "zero=1", "probe=0", "hot_percent=0", "site_limit=1"]
)
def test_the_contract_holds_with_each_option(option):
    for case in CONTRACT.cases("family.c"):
        SITE.check(CONTRACT, *case.values, options=option)


@pytest.mark.except_policy("trap", reason="freed memory cannot be read")
@pytest.mark.parametrize("size", [24, 1000, 20_000, 100_000])
@pytest.mark.parametrize("how", ["free", "remote", "realloc"])
def test_zero_1_scrubs_objects_as_they_die(cling, size, how):
    assert (
        cling.check(CONTRACT, "contents_after_free", size, how, options="zero=1")["zeroed"] == 100
    )


@pytest.mark.parametrize("how", ["free", "remote"])
def test_without_zero_1_free_writes_nothing_into_the_object(how):
    result = SITE.check(CONTRACT, "contents_after_free", 24, how)
    assert result["intact"] > 0 and result["intact"] + result["zeroed"] == 100


@emulator.measures_memory
def test_hot_percent_sets_how_much_empty_memory_stays_resident():
    case = "resident_after_partial_free"
    resident = {
        percent: SITE.check(CONTRACT, case, options=f"hot_percent={percent}")["resident"]
        for percent in (0, 10, 200)
    }
    assert resident[0] + 8 * MIB < resident[10] < resident[200] - 8 * MIB
    assert resident[0] < (32 + 8) * MIB
