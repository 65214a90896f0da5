"""Measurements, the ratios that follow from them, and the JSON file that holds them."""

import json
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .contenders import BASELINE
from .errors import BenchError
from .meter import Sample

VERSION = 1


@dataclass
class Row:
    """One workload. Each contender has either a sample per round or a failure."""

    samples: dict[str, list[Sample]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def median(self, contender: str, metric: str) -> float | None:
        values = [s[metric] for s in self.samples.get(contender, []) if metric in s]
        return statistics.median(values) if values else None

    def ratio(self, contender: str, metric: str, base: str = BASELINE) -> float | None:
        """The median of each round's ratio: only figures of one round met the same noise."""
        pairs = zip(self.samples.get(contender, []), self.samples.get(base, []), strict=False)
        ratios = [a[metric] / b[metric] for a, b in pairs if a.get(metric) and b.get(metric)]
        return statistics.median(ratios) if ratios else None


Rows = dict[str, Row]


def contenders_of(rows: Rows) -> list[str]:
    names = (name for row in rows.values() for name in (*row.samples, *row.failures))
    return list(dict.fromkeys(names))


def geometric_mean(ratios: Iterable[float | None]) -> float | None:
    """None if any is missing: a mean that left out a failure would flatter."""
    values = list(ratios)
    known = [value for value in values if value is not None]
    return statistics.geometric_mean(known) if values and len(known) == len(values) else None


def mean_ratio(rows: Rows, contender: str, metric: str, base: str = BASELINE) -> float | None:
    return geometric_mean(row.ratio(contender, metric, base) for row in rows.values())


@dataclass
class SuiteResult:
    about: dict[str, str]  # command, machine, commit, date and duration
    rows: Rows
    skipped: dict[str, str]


Results = dict[str, SuiteResult]


def load(path: Path) -> Results:
    if not path.exists():
        return {}
    try:
        document = json.loads(path.read_text())
        if document["version"] != VERSION:
            raise BenchError(f"{path} has format version {document['version']}, not {VERSION}")
        return {
            name: SuiteResult(
                suite["about"],
                {n: Row(**row) for n, row in suite["rows"].items()},
                suite["skipped"],
            )
            for name, suite in document["suites"].items()
        }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BenchError(f"{path} is not a results file: {error!r}") from error


def merge(path: Path, results: Results) -> Results:
    """Replace these suites in the file, keep the others, and return them all."""
    merged = load(path) | results
    suites = {name: asdict(suite) for name, suite in merged.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps({"version": VERSION, "suites": suites}) + "\n")
    partial.replace(path)
    return merged
