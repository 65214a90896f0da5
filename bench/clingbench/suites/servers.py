"""Servers under load, on the default policy and under trap."""

from collections.abc import Sequence
from functools import partial

from ..digest import baseline_column, digest_table
from ..meter import Outcome
from ..results import Rows
from ..servers import SERVERS, serve
from ..session import Session
from ..suite import Suite
from ..tables import MEMORY, PSS, Metric, paragraphs, ratio_table
from ..targets import on_each
from ..workspace import find_program
from .real import PEERS

THROUGHPUT = Metric("throughput", "Throughput (more is better)", "requests/s", digits=0)
LATENCY = Metric("p99", "99th percentile of latency", "ms")
CPU_PER_REQUEST = Metric("cpu_per_request", "Server's CPU time per request", "µs", 1e-6)


def measure(names: Sequence[str], defaults: Sequence[str], pss: bool, session: Session) -> Rows:
    entrants = {contender.name: contender for contender in session.contenders(defaults)}
    ready = []
    for name in filter(session.wants, names):
        with session.optional(name):
            for program in SERVERS[name].needs:
                find_program(program)
            ready.append(name)

    def play(name: str, order: Sequence[str]) -> dict[str, Outcome]:
        return {
            c: serve(session.space, SERVERS[name], entrants[c], session.cores, session.scale, pss)
            for c in order
        }

    return session.tournament(dict.fromkeys(ready, entrants), 9, play)


def tables(memory: Metric, rows: Rows) -> str:
    return paragraphs(
        *(ratio_table(rows, m) for m in (THROUGHPUT, LATENCY, CPU_PER_REQUEST, memory))
    )


def digest(memory: Metric, subject: str, rows: Rows) -> str:
    metrics = (THROUGHPUT, LATENCY, CPU_PER_REQUEST, memory)
    return digest_table(rows, metrics, [baseline_column(THROUGHPUT)], subject)


DEFAULT = Suite(
    "redis and nginx on loopback",
    partial(measure, ["redis", "nginx"], [*PEERS, "cling"], False),
    partial(tables, MEMORY),
    lambda results: [
        *on_each(
            "Servers, CPU per request", 1.06, results["servers"].rows, "cling", CPU_PER_REQUEST.key
        ),
        *on_each("Servers, memory", 1.25, results["servers"].rows, "cling", MEMORY.key),
    ],
    digest=partial(digest, MEMORY, "cling"),
)
TRAP = Suite(
    "nginx and lighttpd under policy=trap",
    partial(measure, ["nginx", "lighttpd"], ["trap"], True),
    partial(tables, PSS),
    digest=partial(digest, PSS, "trap"),
)
