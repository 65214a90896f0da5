"""Sets two runs side by side. Only a benchmark that succeeded in both enters the mean."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .result_file import NOT_RUN, TUNES, Run, Runs

MISSING = Run(problem="missing")


@dataclass(frozen=True)
class Side:
    name: str
    runs: Runs
    peak_rss: Mapping[tuple[str, str], int] = field(default_factory=dict)


@dataclass(frozen=True)
class Comparison:
    benchmark: str
    ratios: Sequence[float] = ()  # time, then peak RSS where it was measured
    remark: str = ""


def tunes_run(*sides: Side) -> list[str]:
    run = {tune for side in sides for (tune, _), r in side.runs.items() if r.problem != NOT_RUN}
    return [tune for tune in TUNES if tune in run]


def compare_benchmark(base: Side, other: Side, key: tuple[str, str]) -> Comparison:
    a, b = base.runs.get(key, MISSING), other.runs.get(key, MISSING)
    if a.seconds is None or b.seconds is None:
        problems = [f"{r.problem} in {s.name}" for r, s in ((a, base), (b, other)) if r.problem]
        remark = f"{a.problem} in both" if a.problem == b.problem else "; ".join(problems)
        return Comparison(key[1], remark=remark)
    if a.input_size and b.input_size and a.input_size != b.input_size:
        return Comparison(key[1], remark=f"input sizes differ: {a.input_size} and {b.input_size}")
    ratios = [b.seconds / a.seconds]
    if key in base.peak_rss and key in other.peak_rss:
        ratios.append(other.peak_rss[key] / base.peak_rss[key])
    differ = a.width != b.width and a.width and b.width
    remark = f"(copies or threads differ: {a.width} and {b.width})" if differ else ""
    return Comparison(key[1], ratios, remark)


def compare(base: Side, other: Side, tune: str) -> list[Comparison]:
    keys = sorted(key for key in base.runs | other.runs if key[0] == tune)
    return [compare_benchmark(base, other, key) for key in keys]


def render(comparisons: Sequence[Comparison], header: Sequence[str] = ()) -> str:
    """A line for each benchmark, and the geometric mean if there is anything to average."""
    lines = list(comparisons)
    if good := [c.ratios for c in comparisons if c.ratios]:
        means = [statistics.geometric_mean(column) for column in zip(*good, strict=True)]
        remark = f"({len(good)} of {len(lines)} benchmarks)" if len(good) < len(lines) else ""
        lines.append(Comparison("geometric mean", means, remark))
    rows = [(c.benchmark, [f"{ratio:.2f}" for ratio in c.ratios], c.remark) for c in lines]
    if header:
        rows.insert(0, (header[0], list(header[1:]), ""))
    width = max(len(name) for name, _, _ in rows)
    return "\n".join(
        "  ".join([name.ljust(width), *(f"{cell:>6}" for cell in cells), remark]).rstrip()
        for name, cells, remark in rows
    )
