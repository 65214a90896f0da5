"""scripts/spec-cpu compare, on result files as the harness and as spreadsheets write them."""

import csv
import io

import pytest
from harness import ROOT, run

HEADER = (
    'Benchmark,"Base # Threads","Base Run Time","Base Ratio","Base Selected","Base Status",'
    '"Peak # Threads","Peak Run Time","Peak Ratio","Peak Selected","Peak Status",Description'
)


def row(name, seconds, status="S", peak=",,,,NR"):
    return f'{name},4,{seconds},7.25,1,{status},{peak},"iteration (base #1; peak NR)"'


def result_file(*rows, iterations=()):
    full = ['"Full Results Table"', "", HEADER, *iterations, *rows, ""]
    selected = ['"Selected Results Table"', "", HEADER, *rows, ""]
    notes = ["SPECspeed_base,7.25,,7.25", "", '"Notes, café"', "901.alpha_s,-O2"]
    return "\n".join(["valid,1", "", '"A Result"', "", *full, *selected, *notes, ""])


BASE = result_file(row("901.alpha_s", "100.250000"), row("902.beta_s", "1000.5"))
OTHER = result_file(
    row("902.beta_s", "2001.0"), row("901.alpha_s", "80.2"), iterations=[row("901.alpha_s", "999")]
)
EXPECTED = ["901.alpha_s 0.80", "902.beta_s 2.00", "geometric mean 1.26"]


@pytest.fixture
def compare(tmp_path):
    def compare(base, other, *options):
        for name, content in (("a.csv", base), ("b.csv", other)):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        command = [ROOT / "scripts/spec-cpu", "compare", *options, "a.csv", "b.csv"]
        result = run(command, preload=None, cwd=tmp_path)
        result.lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
        return result

    return compare


def saved_again(text, change=lambda cells: cells, **dialect):
    """As a spreadsheet does it: every line padded to the widest, with its own quoting."""
    output = io.StringIO()
    rows = (cells + [""] * (12 - len(cells)) for cells in csv.reader(text.splitlines()))
    csv.writer(output, **dialect).writerows(map(change, rows))
    return output.getvalue()


def decimal_commas(cells):
    return cells[:1] + [cell.replace(".", ",") for cell in cells[1:]]


SAME = {
    "original": OTHER,
    "estimate": OTHER.replace('"Base Run', '"Est. Base Run').replace("Threads", "Copies"),
    "padded-with-bom": saved_again(OTHER).encode("utf-8-sig"),
    "semicolons": saved_again(OTHER, decimal_commas, delimiter=";").encode("cp1252"),
    "quoted-commas": saved_again(OTHER, decimal_commas),
    "utf-16-tabs": saved_again(OTHER, delimiter="\t").encode("utf-16"),
    "thousands": OTHER.replace("2001.0", '"2,001"'),
    "threads-with-decimals": OTHER.replace("_s,4,", "_s,4.00,"),
    "columns-reversed": saved_again(OTHER, lambda cells: cells[::-1]),
}


@pytest.mark.parametrize("form", SAME)
def test_prints_others_selected_time_over_bases(compare, form):
    result = compare(BASE, SAME[form])
    assert (result.returncode, result.lines) == (0, EXPECTED)


REFUSED = {
    "workbook": b"PK\x03\x04 and so on",
    "lost its decimal point": OTHER.replace("80.2", "80200001"),
    "decimal or a thousands mark": result_file(row("901.alpha_s", '"1,234"')),
    "not a positive number": OTHER.replace("80.2", "#VALUE!"),
    "cells have moved": OTHER.replace("80.2", "80,2"),
    "cut short": OTHER[: OTHER.rindex("80.2") + 2],
    "selected twice": result_file(row("901.alpha_s", "1.5"), row("901.alpha_s", "2.5")),
    "no 'Selected Results Table'": OTHER[: OTHER.index('"Selected')],
    "is it a result .csv": "",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_damaged_file_is_refused_with_the_cause(compare, cause):
    result = compare(BASE, REFUSED[cause])
    assert (result.returncode, result.stdout) == (2, "")
    assert "b.csv" in result.stderr and cause in result.stderr


def test_failed_and_missing_rows_are_named_and_not_averaged(compare):
    base = result_file(*(row(f"90{n}.x_s", "10.5") for n in range(1, 7)))
    other = result_file(
        row("901.x_s", "21.0"),
        row("902.x_s", "--", "CE"),
        '903.x_s,,,,NR,,,,,NR,"a field short"',
        row("904.x_s", "1.5", "VE"),
        row("905.x_s", "10.5"),
        iterations=[row("905.x_s", "--", "RE")],
    )
    assert compare(base, other).lines == [
        "901.x_s 2.00",
        "902.x_s compile error (CE) in b.csv",
        "903.x_s not run in b.csv",
        "904.x_s failed (VE) in b.csv",
        "905.x_s failed (RE) in b.csv",
        "906.x_s missing in b.csv",
        "geometric mean 2.00 (1 of 6 benchmarks)",
    ]


def test_runs_on_different_inputs_are_not_compared(compare):
    ref = BASE.replace('"iteration', '"refspeed(ref) iteration')
    assert compare(ref, OTHER).lines == EXPECTED
    result = compare(ref, OTHER.replace('"iteration', '"train iteration'))
    assert result.returncode == 2
    assert result.lines[0] == "901.alpha_s input sizes differ: ref and train"


def test_peak_is_compared_on_request_or_when_there_is_no_base(compare):
    both = result_file(row("901.x_s", "10.5", peak="4,8.5,1,1,S"))
    slower = result_file(row("901.x_s", "10.5", peak="4,17.0,1,1,S"))
    peak_only = result_file("901.x_s,,,,NR,4,25.5,1,1,S,")
    assert compare(both, slower).lines[0] == "901.x_s 1.00"
    assert compare(both, slower, "--tune", "peak").lines[0] == "901.x_s 2.00"
    assert compare(both, peak_only).lines[0] == "901.x_s 3.00"


def test_files_with_nothing_in_common_are_an_error(compare):
    result = compare(BASE, result_file(row("909.other_r", "5.5")))
    assert result.returncode == 2
    assert "no benchmark has a successful base run in both" in result.stderr
