"""A report of clingctl stats as text, as JSON, and for Prometheus."""

import json
from collections.abc import Callable, Iterator, Mapping

from ..check.findings import Level
from ..terminal import line, paragraph, printable, size
from .report import Report, Spending

JSON_VERSION = 1
UNITS = (("years", 365.25 * 86400), ("days", 86400), ("hours", 3600), ("minutes", 60))

Labels = Mapping[str, object]


def _duration(seconds: float) -> str:
    name, unit = next((each for each in UNITS if seconds >= 2 * each[1]), ("seconds", 1))
    count = seconds / unit
    return f"{count:.1f} {name}" if count < 10 else f"{count:,.0f} {name}"


def _forecast(spending: Spending, rate: float | None, period: str) -> None:
    if seconds := spending.budget.seconds_left(rate):
        speed = size(round(rate or 0))
        line(f"    runs out in {_duration(seconds)} at {speed} bytes/s, the rate {period}")
    elif rate is not None:
        line(f"    none was spent {period}")


def _show_budgets(report: Report) -> None:
    if not report.spending:
        line("address budget: none applies, since addresses are reused")
        return
    line("address budget" + ", which scans refill" * bool(report.settings.options["collect"]) + ":")
    for spending in report.spending:
        budget = spending.budget
        share = "run out" if budget.share == 1 else f"{budget.share:.2%}"
        spent = f"{size(budget.used)} of {size(budget.size)} spent"
        line(f"  {budget.objects} objects: {spent} ({share})")
        if budget.used and budget.share < 1:
            _forecast(spending, spending.rate, f"in the last {report.interval or 0:.1f} s")
            _forecast(spending, spending.average_rate, "since it started")


def show_text(report: Report) -> None:
    library, settings = report.library, report.settings
    line(f"{library.target.title}: libcling {library.version}, {report.in_force}", "strong")
    for finding in report.findings:
        paragraph(finding.reason, "note: " if finding.level == Level.PROTECTED else "warning: ")
    paragraph(" ".join(f"{name}={value}" for name, value in settings.options.items()), "options: ")
    _show_budgets(report)
    line("statistics:")
    for name, value in report.statistics.fields.items():
        line(f"  {name}={value}")
    for number, rule in enumerate(settings.rules):
        line(f"  rule {rule.text} objects={report.statistics.rule_objects[number]}")


def as_json(report: Report, indent: int | None) -> str:
    library, settings = report.library, report.settings
    document = {
        "format": "clingctl-stats",
        "version": JSON_VERSION,
        "time": round(report.time, 3),
        "pid": library.target.pid,
        "program": library.target.program,
        "library": {"path": library.path, "version": library.version},
        "policy": settings.policy,
        "options": settings.options,
        "rejected": settings.rejected,
        "warnings": [one.reason for one in report.findings if one.level != Level.PROTECTED],
        "statistics": report.statistics.fields,
        "rules": [
            {
                "rule": rule.text,
                "objects": report.statistics.rule_objects[number],
                "stale": rule.is_stale,
            }
            for number, rule in enumerate(settings.rules)
        ],
        "budgets": {
            budget.objects: {
                "used_bytes": budget.used,
                "size_bytes": budget.size,
                "run_out": budget.share == 1,
                "bytes_per_second": rate,
                "seconds_left": budget.seconds_left(rate),
                "average_bytes_per_second": average_rate,
                "average_seconds_left": budget.seconds_left(average_rate),
            }
            for budget, rate, average_rate in report.spending
        },
    }
    return json.dumps(document, indent=indent)


def _metrics(report: Report) -> Iterator[tuple[str, str, list[tuple[Labels, object]]]]:
    """Each one's name, its help, and its samples."""
    settings, statistics = report.settings, report.statistics
    about = {"version": report.library.version, "policy": settings.policy}
    yield "info", "The library's version and default policy.", [(about, 1)]
    options = settings.options.items()
    yield "option", "An option in force.", [({"name": n, "value": v}, 1) for n, v in options]
    warnings = sum(finding.level != Level.PROTECTED for finding in report.findings)
    yield "warnings", "Ways in which the protection is less than was asked for.", [({}, warnings)]
    yield "rejected_settings", "Settings that were ignored.", [({}, settings.rejected_count)]
    for name, value in statistics.fields.items():
        yield name, f"The field {name} of stats=1.", [({}, value)]
    rules = enumerate(settings.rules)
    yield (
        "rule_objects",
        "Objects that a rule has matched.",
        [({"number": n, "rule": rule.text}, statistics.rule_objects[n]) for n, rule in rules],
    )
    budgets = [({"objects": each.budget.objects}, each) for each in report.spending]
    for name, about_budget, measure in _BUDGET_METRICS:
        yield f"budget_{name}", about_budget, [(labels, measure(each)) for labels, each in budgets]


def _seconds_left(spending: Spending) -> object:
    seconds = spending.budget.seconds_left(spending.rate)
    return ("NaN" if spending.rate is None else "+Inf") if seconds is None else seconds


_BUDGET_METRICS: list[tuple[str, str, Callable[[Spending], object]]] = [
    ("used_bytes", "Addresses spent on one-time objects.", lambda each: each.budget.used),
    ("size_bytes", "Addresses that they may spend.", lambda each: each.budget.size),
    ("run_out", "1 if the budget has run out.", lambda each: int(each.budget.share == 1)),
    ("seconds_left", "Until it runs out, at the rate during the reading.", _seconds_left),
]


def _label_value(value: object) -> str:
    return printable(str(value)).replace("\\", "\\\\").replace('"', '\\"')


def as_prometheus(report: Report) -> str:
    """All are gauges. A count that is read while it changes may fall a little, and Prometheus would
    take that for the restart of a counter."""
    target, lines = report.library.target, []
    for name, about, samples in _metrics(report):
        if samples:
            lines += [f"# HELP cling_{name} {about}", f"# TYPE cling_{name} gauge"]
        for labels, value in samples:
            labels = {"pid": target.pid, "program": target.program, **labels}
            pairs = ",".join(f'{key}="{_label_value(text)}"' for key, text in labels.items())
            lines.append(f"cling_{name}{{{pairs}}} {value}")
    return "\n".join(lines)
