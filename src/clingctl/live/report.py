"""One reading for clingctl stats, and the rate at which the budgets are being spent."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from ..check.findings import Finding
from .budget import Budget, read_budgets
from .library import Library
from .protection import policy_in_force, shortfalls
from .settings import Settings
from .statistics import Statistics, read_statistics


class Spending(NamedTuple):
    """Rates are in bytes a second, and None where there is no time to measure them by."""

    budget: Budget
    rate: float | None  # since the last reading
    average_rate: float | None  # since the process started


class Report(NamedTuple):
    library: Library
    settings: Settings
    in_force: str
    statistics: Statistics
    spending: list[Spending]
    findings: list[Finding]
    time: float
    interval: float | None  # over which the rates were measured


def wait_until(moment: float) -> None:
    time.sleep(max(moment - time.monotonic(), 0))


def reports(library: Library, interval: float) -> Iterator[Report]:
    """A report after each interval. The first comes at once if there is no rate to measure."""
    target = library.target
    earlier, then = read_budgets(library, Settings(library)), time.monotonic()
    is_timed = interval > 0 and target.age() is not None
    while True:
        settings = Settings(library)
        statistics = read_statistics(library, settings)
        if earlier and is_timed:
            wait_until(then + interval)  # The first time, reading the heap is part of the interval.
        budgets, now, age = read_budgets(library, settings), time.monotonic(), target.age()
        # The collector refills the budgets, so their use foretells nothing.
        refills = bool(settings.options["collect"]) and not statistics.fields["failed_scans"]
        spending = [
            Spending(
                budget,
                max(budget.used - before.used, 0) / (now - then)
                if is_timed and not refills
                else None,
                budget.used / age if age and not refills else None,
            )
            for budget, before in zip(budgets, earlier, strict=True)
        ]
        yield Report(
            library,
            settings,
            policy_in_force(settings, budgets),
            statistics,
            spending,
            shortfalls(library, settings, budgets),
            time.time(),
            now - then if budgets and is_timed else None,
        )
        earlier, then = budgets, now
        wait_until(then + interval)
