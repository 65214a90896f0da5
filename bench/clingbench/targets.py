"""Targets: bounds on ratios, and whether the measurements meet them."""

from collections.abc import Sequence
from dataclasses import dataclass

from .contenders import BASELINE
from .results import Rows, contenders_of, mean_ratio
from .tables import table


@dataclass(frozen=True)
class Target:
    subject: str
    limit: float
    measured: float | None  # None: a workload failed, which is a miss
    detail: str = ""

    @property
    def met(self) -> bool:
        return self.measured is not None and self.measured <= self.limit


def compared(rows: Rows, *contenders: str) -> bool:
    return set(contenders) <= set(contenders_of(rows))


def on_mean(
    subject: str, limit: float, rows: Rows, contender: str, metric: str, base: str = BASELINE
) -> list[Target]:
    """A bound on the geometric mean; no target if the run left either contender out."""
    if not compared(rows, contender, base):
        return []
    return [Target(subject, limit, mean_ratio(rows, contender, metric, base))]


def on_each(
    subject: str, limit: float, rows: Rows, contender: str, metric: str, base: str = BASELINE
) -> list[Target]:
    """A bound on every workload, reported as the worst of them."""
    if not compared(rows, contender, base):
        return []
    ratios = {name: row.ratio(contender, metric, base) for name, row in rows.items()}
    known = {name: ratio for name, ratio in ratios.items() if ratio is not None}
    if len(known) < len(ratios):
        return [Target(subject, limit, None, ", ".join(n for n in ratios if n not in known))]
    worst_first = sorted(known, key=lambda name: -known[name])
    named = [name for name in worst_first if known[name] > limit] or worst_first[:1]
    return [Target(subject, limit, known[named[0]], ", ".join(named))]


def targets_table(targets: Sequence[Target]) -> str:
    body = [
        [
            target.subject,
            "met" if target.met else "**missed**",
            target.detail,
            f"{target.limit:.2f}",
            "failed" if target.measured is None else f"{target.measured:.3f}",
        ]
        for target in targets
    ]
    return table("Targets", ["", "Result", "Worst", "At most", "Measured"], body, left=3)
