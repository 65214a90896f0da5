"""The cost of policy=trap, beside the other ways of catching a dangling access."""

from ..command import Command
from ..digest import digest_table
from ..inputs import prose, prose_patch
from ..programs import HEADLINE, Program
from ..results import Rows
from ..session import Session
from ..suite import Suite
from ..tables import CPU, PSS, Metric, paragraphs, ratio_table, value_table
from ..targets import on_mean
from ..workspace import Workspace, find_program
from .micro import micro

DETECTORS = ["trap", "efence", "valgrind"]
PAPER = "mremap+mprotect"
# The paper's way and Electric Fence use up mappings, so this stays under vm.max_map_count.
PAIRS = 20_000
PAIR = Metric("step", "One allocation and free", "µs", 1000)
HEADLINE_SCALE = 0.2


def enscript(space: Workspace, scale: float) -> Command:
    text = space.input(prose, 8000 * scale, ".txt")
    argv = [find_program("enscript"), "--quiet", "--no-header", "--word-wrap", "-o", "-", text]
    return Command(argv, volatile=rb"(?m)^(%%CreationDate|/\w*(date|time)str|/fm\w+).*$")


def gzip(space: Workspace, scale: float) -> Command:
    return Command([find_program("gzip"), "-nc", space.input(prose, 4000 * scale, ".txt")])


def patch(space: Workspace, scale: float) -> Command:
    text = space.input(prose, 8000 * scale, ".txt")
    changes = space.input(prose_patch, 8000 * scale, ".diff")
    return Command([find_program("patch"), "--silent", "-o", "-", text, changes])


UTILITIES: dict[str, Program] = {"enscript": enscript, "gzip": gzip, "patch": patch}


def measure_programs(session: Session) -> Rows:
    return session.together(session.cases(HEADLINE, ["trap"], HEADLINE_SCALE), rounds=1, pss=True)


def measure_pair(session: Session) -> Rows:
    pairs = micro("pair/64", 1, PAIRS, session.space, 1)
    paper = Command([session.space.tool("alias_pair"), str(PAIRS)])
    cases = session.cases({"pair/64": lambda _space, _scale: pairs}, DETECTORS)
    return session.alternating({n: {**case, PAPER: paper} for n, case in cases.items()}, rounds=5)


def measure_utilities(session: Session) -> Rows:
    return session.together(session.cases(UTILITIES, DETECTORS), rounds=3)


PROGRAMS = Suite(
    "the headline programs under policy=trap, on smaller inputs",
    measure_programs,
    lambda rows: paragraphs(ratio_table(rows, CPU), ratio_table(rows, PSS)),
    lambda r: on_mean("`policy=trap`, memory", 1.5, r["trap"].rows, "trap", PSS.key),
    digest=lambda rows: digest_table(rows, (CPU, PSS), subject="trap"),
)
PAIR_COST = Suite(
    "one trapping allocation: ours, the paper's, Electric Fence's and valgrind's",
    measure_pair,
    lambda rows: value_table("Elapsed time", rows["pair/64"], [PAIR]),
    lambda r: on_mean(
        "`policy=trap`, a pair over the paper's way",
        0.5,
        r["trap-pair"].rows,
        "trap",
        PAIR.key,
        PAPER,
    ),
)
UTILITY_COST = Suite(
    "enscript, gzip and patch under policy=trap, Electric Fence and valgrind",
    measure_utilities,
    lambda rows: ratio_table(rows, Metric(CPU.key, CPU.title, "ms", 0.001, 0)),
    programs=UTILITIES,
)
