"""From samples to ratios, targets, the results file and the performance page."""

import shutil
from pathlib import Path

import pytest
from clingbench import cli, report, results
from clingbench.errors import BenchError
from clingbench.results import Row, SuiteResult, mean_ratio
from clingbench.suites import SUITES
from clingbench.suites.profile import parse_sizes, parse_statistics
from clingbench.targets import on_each, on_mean
from harness import LIBRARY, ROOT, need, run

ABOUT = dict.fromkeys(("command", "machine", "commit", "date", "duration"), "x")


def row(**seconds):
    return Row({name: [{"cpu": t, "memory": 1} for t in times] for name, times in seconds.items()})


def bench(*arguments):
    return run([ROOT / "bench/run", "--build", LIBRARY.parent, *arguments], preload=None)


def test_a_ratio_is_the_median_of_each_rounds_own_ratio():
    assert row(glibc=[1, 10, 2], cling=[3, 20, 1]).ratio("cling", "cpu") == 2


def test_targets_are_met_or_missed_and_name_the_worst():
    rows = {"a": row(glibc=[2], cling=[1]), "b": row(glibc=[1], cling=[2])}
    (mean,) = on_mean("", 1.01, rows, "cling", "cpu")
    (each,) = on_each("", 1.01, rows, "cling", "cpu")
    assert (mean.met, mean.measured) == (True, pytest.approx(1))
    assert (each.met, each.measured, each.detail) == (False, 2, "b")
    assert on_mean("", 1, rows, "once", "cpu") == []


def test_a_failure_leaves_no_mean_and_misses_the_target():
    rows = {"a": row(glibc=[2], cling=[1]), "b": row(glibc=[1])}
    rows["b"].failures["cling"] = "Aborted"
    assert mean_ratio(rows, "cling", "cpu") is None
    assert not on_mean("", 9, rows, "cling", "cpu")[0].met
    assert not on_each("", 9, rows, "cling", "cpu")[0].met
    assert "b failed on cling: `Aborted`" in report.suite_text("others", SuiteResult({}, rows, {}))


def test_the_manual_has_libcling_in_full_and_the_others_as_a_mean_and_a_range():
    rows = {"a": row(glibc=[2], cling=[1], scudo=[2]), "b": row(glibc=[1], cling=[2], scudo=[4])}
    text = " ".join(report.suite_text("alternating", SuiteResult({}, rows, {}), short=True).split())
    assert "| a | 0.50 | | b | 2.00 |" in text
    assert "| **scudo** | 2.00 (1.00..4.00) |" in text


def test_suites_are_merged_into_the_results_file(tmp_path):
    path = tmp_path / "results.json"
    old, new = (SuiteResult(ABOUT, {"a": row(glibc=[n])}, {}) for n in (1, 2))
    results.merge(path, {"headline": old, "others": old})
    results.merge(path, {"others": new})
    assert results.load(path) == {"headline": old, "others": new}


@pytest.mark.parametrize(
    ("text", "cause"), [('{"version": 2}', "version 2"), ("[", "not a result")]
)
def test_a_foreign_results_file_is_refused(tmp_path, text, cause):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(BenchError, match=cause):
        results.load(tmp_path / "results.json")


def copies_of_the_pages(folder):
    return [Path(shutil.copy(page, folder)) for page in cli.PAGES]


def text_of(pages):
    return "".join(page.read_text() for page in pages)


def test_the_pages_have_a_block_for_each_suite_and_only_blocks_change(tmp_path):
    pages = copies_of_the_pages(tmp_path)
    prose = report.BLOCK.sub("", text_of(pages))
    report.fill_pages(pages, {name: f"figures of {name}" for name in SUITES})
    assert all(text_of(pages).count(f"\nfigures of {name}\n") == 1 for name in SUITES)
    assert report.BLOCK.sub("", text_of(pages)) == prose
    with pytest.raises(BenchError, match="block for unheard-of"):
        report.fill_pages(pages, {"unheard-of": ""})


def test_the_pages_figures_are_those_of_the_published_results(tmp_path):
    pytest.importorskip("matplotlib")
    pages = copies_of_the_pages(tmp_path)
    published = results.load(ROOT / "docs/performance/results.json")
    report.fill_pages(pages, report.blocks(published, tmp_path, "performance/", short=True))
    assert text_of(pages) == text_of(cli.PAGES), "bench/run --publish"


def test_of_several_processes_the_busiest_is_profiled_and_sizes_add_up():
    block = (
        "cling: statistics version=1 pid=1 policy=site\ncling:   requests={}\ncling:   pools={}\n"
    )
    assert parse_statistics(block.format(90, 7) + block.format(5, 1))["pools"] == 7
    assert parse_sizes("requests up to 2^4: 3\nrequests up to 2^4: 2\n") == {"up_to_2^4": 5}


def test_a_run_writes_json_markdown_and_a_plot(tmp_path):
    pytest.importorskip("matplotlib")
    need("lua5.4")
    added = f"mine={LIBRARY}:zero=1"
    result = bench(
        *["headline", "-p", "lua5.4", "--scale", "0.01", "-r", "1", "-c", "cling"],
        added,
        "--output",
        tmp_path,
    )
    assert result.returncode == 0, result.stderr
    samples = results.load(tmp_path / "results.json")["headline"].rows["lua5.4"].samples
    assert list(samples) == ["glibc", "control", "cling", "mine"]
    assert "Headline, CPU" in result.stdout
    assert "(headline.svg)" in (tmp_path / "results.md").read_text()
    assert "mine" in (tmp_path / "headline.svg").read_text()


def test_a_shown_command_runs_in_a_shell():
    line = bench("--show", "pair/16", "--scale", "0.00001", "-c", "x=cling:stats=1").stdout
    result = run(["sh", "-c", line], preload=None)
    assert result.stdout == f"{sum(range(120))}\n"
    assert "cling: statistics" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nonesuch", "unknown suite 'nonesuch'"),
        ("headline -c nonesuch", "unknown contender 'nonesuch'"),
        ("headline -c x=/nonesuch.so", "no library at /nonesuch.so"),
        ("headline -c cling -p nonesuch", "is called nonesuch"),
        ("headline -r 0", "--rounds: invalid"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(tmp_path, arguments, cause):
    result = bench("--output", tmp_path, *arguments.split())
    assert result.returncode == 2
    assert cause in result.stderr
