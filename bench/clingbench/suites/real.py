"""Real programs: the headline set, a second one, alternating runs, and SPEC's relatives."""

from functools import partial

from .. import plots, programs
from ..contenders import OURS
from ..digest import baseline_column, digest_table
from ..results import Results, Rows
from ..session import Session
from ..suite import Suite
from ..tables import ADDRESS_SPACE, CPU, MEMORY, paragraphs, ratio_table
from ..targets import Target, on_each, on_mean

PEERS = ["mimalloc", "jemalloc", "tcmalloc", "scudo"]
VARIANTS = ["cling", "no-unwind", "one-pool"]
POLICIES = ["context", "once", "collect", "sample"]


def measure_headline(session: Session) -> Rows:
    return session.together(session.cases(programs.HEADLINE, PEERS + VARIANTS + POLICIES), rounds=3)


def measure_second(session: Session) -> Rows:
    return session.together(session.cases(programs.SECOND, PEERS + VARIANTS + POLICIES), rounds=3)


def measure_alternating(session: Session) -> Rows:
    return session.alternating(session.cases(programs.HEADLINE, ["mimalloc", "cling"]), rounds=7)


def measure_others(session: Session) -> Rows:
    return session.together(session.cases(programs.OTHERS, PEERS + VARIANTS), rounds=3)


def cost_tables(rows: Rows) -> str:
    return paragraphs(*(ratio_table(rows, metric) for metric in (CPU, MEMORY)))


def headline_tables(rows: Rows) -> str:
    return paragraphs(cost_tables(rows), ratio_table(rows, ADDRESS_SPACE))


def cost_digest(rows: Rows) -> str:
    return digest_table(rows, (CPU, MEMORY), [baseline_column(MEMORY)])


def headline_digest(rows: Rows) -> str:
    memory = digest_table(rows, (MEMORY, ADDRESS_SPACE), [baseline_column(MEMORY)])
    return paragraphs(ratio_table(rows, CPU), memory)


def each_program_targets(label: str, rows: Rows) -> list[Target]:
    return [
        *on_each(f"{label}, any one program, CPU", 1.06, rows, "cling", "cpu"),
        *on_each(f"{label}, any one program, memory", 1.25, rows, "cling", "memory"),
    ]


def headline_targets(results: Results) -> list[Target]:
    rows = results["headline"].rows
    return [
        *on_mean("Headline, CPU", 0.92, rows, "cling", "cpu"),
        *on_mean("Headline, CPU over mimalloc's", 1.00, rows, "cling", "cpu", "mimalloc"),
        *on_mean("Headline, memory", 1.06, rows, "cling", "memory"),
        *each_program_targets("Headline", rows),
        *on_mean("`policy=context`, CPU", 1.03, rows, "context", "cpu"),
        *on_mean("`policy=context`, memory", 1.30, rows, "context", "memory"),
        *on_mean("`policy=once`, CPU", 1.05, rows, "once", "cpu"),
        *on_mean("`policy=once`, memory", 1.13, rows, "once", "memory"),
        *on_mean("`once` with `collect=1`, CPU", 1.10, rows, "collect", "cpu"),
        *on_mean("`once` with `collect=1`, memory", 1.15, rows, "collect", "memory"),
        *on_mean("`sample=5000`, CPU over the default's", 1.01, rows, "sample", "cpu", "cling"),
    ]


def second_targets(results: Results) -> list[Target]:
    rows = results["second"].rows
    return [
        *on_mean("Second set, CPU", 0.90, rows, "cling", "cpu"),
        *each_program_targets("Second set", rows),
        *on_mean("Second set, `collect=1`, CPU", 1.35, rows, "collect", "cpu"),
        *on_mean("Second set, `collect=1`, memory", 1.25, rows, "collect", "memory"),
        *on_each("Second set, `collect=1`, any one's memory", 1.5, rows, "collect", "memory"),
    ]


def alternating_targets(results: Results) -> list[Target]:
    rows = results["alternating"].rows
    return [
        *on_mean("One at a time, CPU", 0.92, rows, "cling", "cpu"),
        *on_mean("One at a time, CPU over mimalloc's", 1.00, rows, "cling", "cpu", "mimalloc"),
    ]


HEADLINE = Suite(
    "eight programs that allocate heavily",
    measure_headline,
    headline_tables,
    headline_targets,
    plots={"headline": partial(plots.draw_means, metrics=(CPU, MEMORY), ours=list(OURS))},
    programs=programs.HEADLINE,
    digest=headline_digest,
)
SECOND = Suite(
    "PHP, xsltproc and CMake",
    measure_second,
    cost_tables,
    second_targets,
    programs=programs.SECOND,
    digest=cost_digest,
)
ALTERNATING = Suite(
    "the headline programs, one contender at a time",
    measure_alternating,
    lambda rows: ratio_table(rows, CPU),
    alternating_targets,
    digest=lambda rows: digest_table(rows, [CPU]),
)
OTHERS = Suite(
    "povray, gnugo and hmmer",
    measure_others,
    cost_tables,
    lambda results: each_program_targets("Others", results["others"].rows),
    programs=programs.OTHERS,
    digest=cost_digest,
)
