"""Reads each benchmark's selected run time from a result file of CPU2017 or CPU2006."""

import re
from dataclasses import dataclass
from pathlib import Path

from . import SpecError
from .sheet import Line, decimal_marks, parse_number, read_lines

TUNES = ("base", "peak")
FULL, SELECTED = "full results table", "selected results table"
BENCHMARK = re.compile(r"\d{3}\.\w+")
STATUS = re.compile(r"[A-Za-z]{1,2}")
INPUT_SIZE = re.compile(r"\b(test|train|ref)\)? iteration")
NOT_RUN = "not run"
PROBLEMS = {"": NOT_RUN, "NR": NOT_RUN, "CE": "compile error (CE)"}
# Eleven days. A spreadsheet that takes the point in 259.351583 for grouping lands far above this.
LONGEST_RUN = 1e6


@dataclass(frozen=True)
class Run:
    """It has either a time or a problem."""

    seconds: float | None = None
    problem: str = ""
    width: str = ""  # copies or threads
    input_size: str = ""


Runs = dict[tuple[str, str], Run]  # by tune and benchmark


@dataclass(frozen=True)
class Entry:
    """One tune's cells in one line of a table."""

    line: int
    tune: str
    benchmark: str
    status: str
    time: str
    width: str
    input_size: str


def column_name(cell: str) -> str:
    name = re.sub(r"^est\.? ", "", cell.lower().replace("_", " "))
    return re.sub(r"# (copies|threads)", "width", name)


def read_header(line: Line) -> dict[str, int]:
    names = [column_name(cell) for cell in line.cells]
    for name in ("benchmark", "base run time", "base status"):
        if names.count(name) != 1:
            raise SpecError(f"line {line.number}: the table needs one column '{name.title()}'")
    return {name: column for column, name in enumerate(names)}


def read_entries(line: Line, columns: dict[str, int]) -> list[Entry]:
    entries, shift = [], 0
    size = found[1] if (found := INPUT_SIZE.search(" ".join(line.cells))) else ""

    def cell(name: str) -> str:
        return line.cell(columns[name] - shift) if name in columns else ""

    for tune in TUNES:
        time, width, status = (cell(f"{tune} {name}") for name in ("run time", "width", "status"))
        # The part of a line that was not run may be a field short, which moves all that follows.
        if STATUS.fullmatch(cell(f"{tune} selected")):
            status, time, shift = cell(f"{tune} selected"), "", shift + 1
        width = re.sub(r"[.,]0+$", "", width)  # a spreadsheet may show whole numbers with decimals
        name = line.cell(columns["benchmark"])
        if (status and not STATUS.fullmatch(status)) or (not status and re.search(r"\d", time)):
            raise SpecError(
                f"line {line.number}: the {tune} status of {name} is '{status}'; the line is cut "
                "short or its cells have moved (decimal commas without quotes do that)"
            )
        entries.append(Entry(line.number, tune, name, status.upper(), time, width, size))
    return entries


def read_tables(lines: list[Line]) -> dict[str, list[Entry]]:
    tables: dict[str, list[Entry]] = {}
    title, columns = "", None
    for line in lines:
        if line.first.lower() in (FULL, SELECTED):
            title, columns = line.first.lower(), None
            if title in tables:
                raise SpecError(f"line {line.number}: a second '{line.first}'; use a file per run")
            tables[title] = []
        elif title and "benchmark" in map(column_name, line.cells):
            columns = read_header(line)
        elif columns and BENCHMARK.fullmatch(line.cell(columns["benchmark"])):
            tables[title] += read_entries(line, columns)
        elif title == SELECTED and tables[title] and any(c.startswith("SPEC") for c in line.cells):
            break  # the scores; free-form notes follow
    if not tables.get(SELECTED):
        raise SpecError("there is no 'Selected Results Table' with benchmarks in it")
    return tables


def read_seconds(entry: Entry, marks: list[str]) -> float:
    where = f"line {entry.line}: the {entry.tune} run time of {entry.benchmark}, '{entry.time}',"
    values = {value for mark in marks if (value := parse_number(entry.time, mark)) is not None}
    if len(values) > 1:
        raise SpecError(f"{where} could have a decimal or a thousands mark; use the original file")
    if not values or min(values) <= 0:
        raise SpecError(f"{where} is not a positive number of seconds")
    if min(values) > LONGEST_RUN:
        raise SpecError(f"{where} has lost its decimal point to a spreadsheet; use the original")
    return min(values)


def describe(status: str) -> str:
    return PROBLEMS.get(status, f"failed ({status})")


def select_runs(tables: dict[str, list[Entry]]) -> Runs:
    iterations = tables.get(FULL, [])
    marks = decimal_marks(entry.time for entry in iterations + tables[SELECTED])
    sizes = {entry.benchmark: entry.input_size for entry in iterations}
    runs: Runs = {}
    for entry in tables[SELECTED]:
        key = entry.tune, entry.benchmark
        if key in runs:
            raise SpecError(f"line {entry.line}: {entry.benchmark} is selected twice")
        if entry.status == "S":
            size = sizes.get(entry.benchmark, "")
            runs[key] = Run(read_seconds(entry, marks), width=entry.width, input_size=size)
        else:
            runs[key] = Run(problem=describe(entry.status))
    for entry in iterations:
        key = entry.tune, entry.benchmark
        # One failed iteration spoils the benchmark, even if another one was selected.
        if entry.status not in ("S", "NR", ""):
            runs[key] = Run(problem=describe(entry.status))
        elif entry.status == "S":
            runs.setdefault(key, Run(problem="missing from the selected results"))
    return runs


def read(path: Path) -> Runs:
    try:
        return select_runs(read_tables(read_lines(path)))
    except SpecError as error:
        raise SpecError(f"{path}: {error}") from error
