"""Programs rebuilt with cling-cc, each against the same build without the flag."""

from dataclasses import replace

from ..command import Command
from ..contenders import BASELINE, CONTROL
from ..rebuilt import recipes
from ..results import Results, Rows, mean_ratio
from ..session import Case, Session, progress
from ..suite import Suite
from ..tables import CPU, MEMORY, Metric, format_ratio, paragraphs, table
from ..targets import Target, on_each, on_mean

COMPARISONS = {CONTROL: "plain", "nullify": "plain", "lto": "plain", "context": "lto"}


def case(session: Session, name: str) -> Case:
    commands: dict[str, Command] = {}
    for variant in recipes.VARIANTS:
        progress(f"{session.suite}: building {name}, {variant}")
        tree = recipes.build(session.space, name, variant)
        commands[variant] = recipes.RECIPES[name].workload(session.space, session.scale, tree)
    # With libc loaded first its malloc serves the program. This run gives the right output.
    on_glibc = replace(commands["plain"], env={"LD_PRELOAD": "libc.so.6"})
    return {BASELINE: on_glibc, CONTROL: commands["plain"], **commands}


def measure(session: Session) -> Rows:
    cases = {}
    for name in filter(session.wants, recipes.RECIPES):
        with session.optional(name):
            cases[name] = case(session, name)
    return session.together(cases, rounds=3)


def comparison_table(rows: Rows, metric: Metric) -> str:
    pairs = COMPARISONS.items()
    body = [
        [name, metric.format(row.median("plain", metric.key))]
        + [format_ratio(row.ratio(variant, metric.key, base)) for variant, base in pairs]
        for name, row in rows.items()
    ]
    means = [format_ratio(mean_ratio(rows, variant, metric.key, base)) for variant, base in pairs]
    header = ["", f"plain, {metric.unit}", *(f"{variant} / {base}" for variant, base in pairs)]
    return table(
        f"{metric.title}, all on libcling", header, [*body, ["geometric mean", "", *means]]
    )


def targets(results: Results) -> list[Target]:
    rows = results["rebuilt"].rows
    return [
        *on_mean("`-fcling=nullify`, CPU", 1.35, rows, "nullify", "cpu", "plain"),
        *on_mean("`-fcling=nullify`, memory", 1.60, rows, "nullify", "memory", "plain"),
        *on_mean("`-fcling=context`, CPU", 1.05, rows, "context", "cpu", "lto"),
        *on_each("`-fcling=context`, CPU of each", 1.25, rows, "context", "cpu", "lto"),
        *on_mean("`-fcling=context`, memory", 1.30, rows, "context", "memory", "lto"),
    ]


REBUILT = Suite(
    "four programs built from source with each flag of cling-cc",
    measure,
    lambda rows: paragraphs(comparison_table(rows, CPU), comparison_table(rows, MEMORY)),
    targets,
    in_quick_mode=False,
)
