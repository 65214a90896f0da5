"""The manual's short form of a suite: one contender in full, and the others as means and ranges."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .contenders import BASELINE
from .results import Row, Rows, contenders_of, mean_ratio
from .tables import Metric, format_ratio, ratio_cell, table


@dataclass(frozen=True)
class Column:
    """A figure that stands beside each workload's ratios."""

    title: str
    cell: Callable[[Row], str]


def baseline_column(metric: Metric) -> Column:
    return Column(
        f"{BASELINE}, {metric.unit}", lambda row: metric.format(row.median(BASELINE, metric.key))
    )


def peer_column(peer: str, metric: Metric) -> Column:
    return Column(f"{metric.title} of {peer}", lambda row: ratio_cell(row, peer, metric))


def mean_and_range(rows: Rows, contender: str, metric: Metric) -> str:
    mean = format_ratio(mean_ratio(rows, contender, metric.key))
    known = [ratio for row in rows.values() if (ratio := row.ratio(contender, metric.key))]
    if len(known) < 2:
        return mean
    return f"{mean} ({format_ratio(min(known))}..{format_ratio(max(known))})"


def digest_table(
    rows: Rows, metrics: Sequence[Metric], beside: Sequence[Column] = (), subject: str = "cling"
) -> str:
    body = [
        [name, *(ratio_cell(row, subject, m) for m in metrics), *(c.cell(row) for c in beside)]
        for name, row in rows.items()
    ]
    others = [name for name in contenders_of(rows) if name not in (BASELINE, subject)]
    body += [
        [f"**{name}**", *(mean_and_range(rows, name, m) for m in metrics), *[""] * len(beside)]
        for name in (subject, *others)
    ]
    header = ["", *(metric.title for metric in metrics), *(column.title for column in beside)]
    return table(f"{subject}, relative to {BASELINE}", header, body)
