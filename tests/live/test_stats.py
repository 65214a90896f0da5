"""clingctl stats, held to what the library itself prints."""

import json
import re
import subprocess

import pytest
from clingctl.tool import CLINGCTL, HOSTILE_NAME, assert_refused, clingctl, prose
from compiler.rebuild import BOTH, PLUGIN, driver
from harness import compile_program
from live.subject import (
    AT_ONCE,
    PROGRAMS,
    assert_same_statistics,
    build,
    stats,
    subject,
    succeeds,
    top,
)

MIB = 1 << 20
RULES = "once:subject\ntrap:libc.so.6\ncontext:no_such_function"


def assert_agrees_at_every_stage(process):
    for commands in [(), ("records 5000", "buffers 3", "named 10", "mix 1"), ("trim", "mix 9")]:
        process.do(*commands)
        expected = process.own_statistics()
        report = stats(process)
        assert_same_statistics(report, expected)
    assert top(process)["live_bytes"] == report["statistics"]["live_bytes"] > 0
    return report


def test_every_field_has_the_value_of_stats_1(policy):
    with subject(f"policy={policy}") as process:
        assert assert_agrees_at_every_stage(process)["policy"] == policy


@pytest.mark.parametrize(
    "options",
    [
        "pools=0",
        "sample=20",
        "site_limit=5",
        "policy=once:address_budget=20M",
        "policy=once:collect=1:address_budget=160M",
    ],
)
def test_so_it_has_under_other_options(options):
    with subject(options) as process:
        assert_agrees_at_every_stage(process)


def test_so_have_the_counts_of_rules():
    with subject(env={"CLING_RULES": RULES}) as process:
        rules = assert_agrees_at_every_stage(process)["rules"]
    assert [rule["objects"] > 0 for rule in rules] == [True, True, False]


def test_so_have_the_fields_of_nullify():
    compiler = driver()
    program = compile_program(PROGRAMS / "subject.c", compiler, [BOTH], depends=[PLUGIN, compiler])
    with subject(command=[program], preload=None) as process:
        report = assert_agrees_at_every_stage(process)
    assert report["policy"] == "context" and report["options"]["policy"] == "context"
    assert report["statistics"]["nullify_invalidated"] > 0


def test_the_text_has_the_lines_of_stats_1():
    with subject(env={"CLING_RULES": "once:subject"}) as process:
        process.do("records 100", "stats")
        text = succeeds("stats", "--pid", process.pid, *AT_ONCE)
        own = process.said().partition("\n")[2].replace("cling: ", "")
    assert text.startswith(f"process {process.pid} (subject): libcling 1.")
    assert "policy=site with 1 rule\n" in text and text.endswith(f"statistics:\n{own}")


def test_the_options_are_those_in_force_and_not_those_asked_for(tmp_path):
    options = "policy=onse:zero=yes:hot_percent=2000:address_budget=3G:colour=1:log_path=log"
    with subject(f"{options}:rules=missing", cwd=tmp_path) as process:
        report = stats(process)
        said = process.said().replace("cling: ", "").splitlines()
    expected = {"policy": "site", "zero": 1, "hot_percent": 10, "address_budget": 3 << 30}
    assert report["options"].items() >= (expected | {"log_path": f"{tmp_path}/log"}).items()
    assert report["rejected"] == said and len(said) == len(report["warnings"]) == 4
    assert report["budgets"] == {}


def test_more_rejected_settings_than_the_library_keeps_are_counted():
    with subject("x=1:" * 100) as process:
        report = stats(process)
    assert f"also ignored {100 - len(report['rejected'])} other settings" in report["warnings"][-1]


@pytest.mark.parametrize(
    "options, commands", [("address_budget=48M", []), ("", ["limit 1024"])], ids=["option", "limit"]
)
@pytest.mark.parametrize("objects, size", [("small", 16384), ("large", MIB)])
def test_a_budget_runs_out_where_it_was_said_to(options, commands, objects, size):
    with subject(f"policy=once:{options}") as process:
        process.do(*commands)
        budget = stats(process)["budgets"][objects]
        count = (budget["size_bytes"] - budget["used_bytes"]) // size
        process.do(f"spend {count * 9 // 10} {size}")
        assert not stats(process)["budgets"][objects]["run_out"] and not process.said()
        process.do(f"spend {count * 2 // 10} {size}")
        budget = stats(process)["budgets"][objects]
        assert budget["run_out"] and budget["seconds_left"] == 0 and "used up" in process.said()


def test_the_time_left_follows_from_the_rate():
    with subject("policy=once") as process:
        process.do("leak")
        budgets = stats(process, ["--interval", "0.5"])["budgets"]
        text = succeeds("stats", "--pid", process.pid, "--interval", "0.5")
    small, large = budgets["small"], budgets["large"]
    left = small["size_bytes"] - small["used_bytes"]
    assert small["seconds_left"] == pytest.approx(left / small["bytes_per_second"])
    assert small["average_seconds_left"] == pytest.approx(left / small["average_bytes_per_second"])
    assert (large["bytes_per_second"], large["seconds_left"]) == (0, None)
    assert re.search(r"of 32T spent .* runs out in \S+ \w+ at \S+ bytes/s", prose(text))


def test_prometheus_gets_every_field_and_a_hostile_name_stays_text(tmp_path):
    (tmp_path / HOSTILE_NAME).symlink_to(build())
    variables = {"CLING_RULES": 'once:a"b\\c\nonce:a"b\\c'}
    with subject("sample=100", [tmp_path / HOSTILE_NAME], env=variables) as process:
        fields, _ = process.own_statistics()
        text = succeeds("stats", "--pid", process.pid, "--prometheus", *AT_ONCE)
        assert "\x1b" not in succeeds("stats", "--pid", process.pid, *AT_ONCE)
    label = r'\w+="(?:[^"\\\n]|\\["\\n])*"'
    lines = [line for line in text.splitlines() if not line.startswith("# ")]
    samples = [re.fullmatch(rf"(\w+)(\{{{label}(?:,{label})*\}}) (\S+)", line) for line in lines]
    assert all(samples) and len({sample.group(1, 2) for sample in samples}) == len(samples)
    values = {sample[1]: float(sample[3]) for sample in samples}
    assert re.findall(r"^# TYPE (\w+) gauge$", text, re.M) == list(values)
    assert {name: values[f"cling_{name}"] for name in fields} == fields
    assert values["cling_budget_size_bytes"] > 0 and values["cling_rule_objects"] == 0


@pytest.mark.parametrize("ending", ["exec 0 /bin/cat", "abort"])
def test_watching_goes_on_until_the_program_ends(ending, tmp_path):
    with subject(cwd=tmp_path) as process:
        command = [CLINGCTL, "stats", "--pid", str(process.pid), "--json", "--watch", "0.05"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **pipes) as watcher:
            try:
                reports = (json.loads(line)["statistics"] for line in watcher.stdout)
                first = next(reports)["live_bytes"]
                process.do("buffers 2")
                assert any(report["live_bytes"] >= first + 4 * MIB for report in reports)
                process.send(ending)
                _, errors = watcher.communicate(timeout=60)
            finally:
                watcher.kill()
    assert watcher.returncode == 2
    assert errors.endswith("(subject) has ended or has started another program\n")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("stats", "--pid --core is required"),
        ("stats --pid 1 --json --prometheus", "not allowed"),
        ("stats --pid 1 --watch 0", "more than 0"),
        ("stats --core core --watch", "does not change"),
        ("top --pid 1 --interval nan", "not a number of seconds"),
        ("top --core core --sort growth", "needs a running process"),
        ("profile --pid 1", "-o/--output"),
    ],
)
def test_bad_usage_gets_one_line(arguments, cause):
    assert_refused(clingctl(*arguments.split()), cause)
