"""What the shipped rule sets cost, against the default policy and against `once` for everything."""

from .. import contenders, programs
from ..contenders import BASELINE, CONTROL, Contender
from ..programs import Program
from ..results import Results, Rows, contenders_of
from ..session import Session
from ..suite import Suite
from ..tables import CPU, MEMORY, Metric, format_ratio, paragraphs, table
from ..targets import Target, on_each
from ..workspace import ROOT

RULES = "rules"
DEFAULT = "cling"

# Up to its slash, a workload's name is that of its rule set.
PROGRAMS: dict[str, Program] = {
    "python/orders": programs.python,
    "python/many-types": programs.python_many_types,
    "php/orders": programs.php,
    "php/many-types": programs.php_many_types,
}


def with_rules(session: Session, workload: str) -> Contender:
    """The default policy with the workload's rule set."""
    path = ROOT / "src" / "rule_sets" / f"{workload.partition('/')[0]}.rules"
    return contenders.parse(f"{RULES}=cling:rules={path}", session.space.library)


def measure(session: Session) -> Rows:
    entrants = session.contenders([DEFAULT, "once"])
    cases = {
        name: {c.name: c.apply(command) for c in (*entrants, with_rules(session, name))}
        for name, command in session.commands(PROGRAMS).items()
    }
    return session.together(cases, rounds=3)


def cost_table(rows: Rows, metric: Metric) -> str:
    base = DEFAULT if DEFAULT in contenders_of(rows) else BASELINE
    others = [name for name in contenders_of(rows) if name not in (base, CONTROL)]
    body = [
        [name, metric.format(row.median(base, metric.key))]
        + [format_ratio(row.ratio(other, metric.key, base)) for other in others]
        for name, row in rows.items()
    ]
    return table(
        f"{metric.title}, relative to {base}", ["", f"{base}, {metric.unit}", *others], body
    )


def targets(results: Results) -> list[Target]:
    rows = results["rule-sets"].rows
    return on_each("A rule set, CPU over the default's", 1.08, rows, RULES, "cpu", DEFAULT)


COST = Suite(
    "the cost of the shipped rule sets",
    measure,
    lambda rows: paragraphs(cost_table(rows, CPU), cost_table(rows, MEMORY)),
    targets,
    programs=PROGRAMS,
    in_quick_mode=False,
)
