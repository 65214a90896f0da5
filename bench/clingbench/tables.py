"""Tables of results, as Markdown whose columns line up on a terminal too."""

from collections.abc import Sequence
from dataclasses import dataclass

from .contenders import BASELINE
from .results import Row, Rows, contenders_of, mean_ratio

MIB = 1 << 20


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    unit: str
    divisor: float = 1
    digits: int = 2

    def format(self, value: float | None) -> str:
        return "-" if value is None else f"{value / self.divisor:,.{self.digits}f}"


CPU = Metric("cpu", "CPU time", "s")
MEMORY = Metric("memory", "Peak RSS plus page tables", "MiB", MIB, 1)
PSS = Metric("memory", "Peak PSS plus page tables", "MiB", MIB, 1)
ADDRESS_SPACE = Metric("address_space", "Peak address space", "MiB", MIB, 0)


def table(title: str, header: Sequence[str], body: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns hold text; the others hold figures."""
    if not body:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]

    def line(cells: Sequence[str]) -> str:
        padded = (
            c.ljust(widths[i]) if i < left else c.rjust(widths[i]) for i, c in enumerate(cells)
        )
        return f"| {' | '.join(padded)} |"

    rule = ["-" * w if i < left else "-" * (w - 1) + ":" for i, w in enumerate(widths)]
    return "\n".join([f"{title}:\n", *map(line, (header, rule, *body))])


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def format_ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:,.{2 if ratio < 100 else 0}f}"


def ratio_cell(row: Row, contender: str, metric: Metric) -> str:
    return "failed" if contender in row.failures else format_ratio(row.ratio(contender, metric.key))


def ratio_table(rows: Rows, metric: Metric) -> str:
    """glibc's own figure, and each other contender's as a multiple of it."""
    others = [name for name in contenders_of(rows) if name != BASELINE]
    body = [
        [name, metric.format(row.median(BASELINE, metric.key))]
        + [ratio_cell(row, contender, metric) for contender in others]
        for name, row in rows.items()
    ]
    if len(rows) > 1:
        means = [format_ratio(mean_ratio(rows, contender, metric.key)) for contender in others]
        body.append(["geometric mean", "", *means])
    header = ["", f"{BASELINE}, {metric.unit}", *others]
    return table(f"{metric.title}, relative to {BASELINE}", header, body)


def value_table(title: str, row: Row, metrics: Sequence[Metric]) -> str:
    """One workload's medians, a line per contender."""
    header = ["", *(f"{m.title}, {m.unit}" for m in metrics)]
    body = [[c, *(m.format(row.median(c, m.key)) for m in metrics)] for c in row.samples]
    return table(title, header, body + [[c] + ["failed"] * len(metrics) for c in row.failures])
