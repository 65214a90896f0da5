"""The command line of bench/run."""

import argparse
import datetime
import math
import shlex
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from . import contenders, machine, report, results
from .errors import BenchError, Unavailable
from .results import Results, SuiteResult
from .session import Choices, Session, progress
from .suites import SUITES
from .tables import paragraphs
from .workspace import ROOT, Workspace

PAGES = [ROOT / "docs" / f"{name}.md" for name in ("performance", "performance-details", "types")]
PUBLISHED = ROOT / "docs" / "performance"
SUITE_LIST = "\n".join(f"  {name:15} {suite.summary}" for name, suite in SUITES.items())
EPILOG = f"""suites:
{SUITE_LIST}

contenders (glibc and the control always run):
  {" ".join(contenders.NAMES[2:])}
  NAME=PATH            any allocator that can be preloaded
  NAME=PATH:OPTIONS    with CLING_OPTIONS; the PATH "cling" is the library in the build folder

examples:
  bench/run --quick
  bench/run headline -p perl jq -c mimalloc cling hot=cling:hot_percent=30 -r 5
  perf record -- sh -c "$(bench/run --show perl -c cling)"
"""


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def count(text: str) -> int:
    return int(positive(str(int(text))))


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        usage="%(prog)s [SUITE]... [OPTION]...",
        description="Compare libcling with other allocators. With no suite named, run them all.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE")
    add("-p", "--programs", nargs="+", default=[], metavar="NAME", help="only these workloads")
    add("-c", "--contenders", nargs="+", default=[], metavar="WHO", help="only these contenders")
    add("--add", nargs="+", default=[], metavar="WHO", help="these contenders too")
    add("-r", "--rounds", type=count, metavar="N", help="rounds to take the median of")
    add("--scale", type=positive, metavar="X", help="multiply the size of the inputs")
    add("--alternate", action="store_true", help="run contenders in turn, not at once")
    add("--cores", type=count, default=2, metavar="N", help="workloads at a time (default: 2)")
    add("--quick", action="store_true", help="small inputs and one round: about two minutes")
    add("--build", type=Path, default=ROOT / "build", metavar="DIR", help="where libcling.so is")
    add("--output", type=Path, metavar="DIR", help="where results go (default: under --build)")
    action = parser.add_mutually_exclusive_group().add_argument
    action("--install", action="store_true", help="install the peers and programs with apt")
    action("--show", metavar="NAME", help="print a workload's command line")
    action("--publish", action="store_true", help="put the results into the manual")
    arguments = parser.parse_args(argv)
    for name in arguments.suites:
        if name not in SUITES:
            parser.error(f"unknown suite '{name}' (known: {', '.join(SUITES)})")
    return arguments


def show(name: str, session: Session) -> None:
    programs = {n: program for suite in SUITES.values() for n, program in suite.programs.items()}
    if name not in programs:
        raise BenchError(f"unknown workload '{name}' (known: {', '.join(programs)})")
    command = programs[name](session.space, session.scale)
    for text in session.choices.contenders or [contenders.BASELINE]:
        print(contenders.parse(text, session.space.library).apply(command).shell_line())


def measure(session: Session, command_line: str) -> SuiteResult:
    started = time.monotonic()
    rows: results.Rows = {}
    with session.optional(session.suite):
        rows = SUITES[session.suite].measure(session)
    about = {
        "command": f"`{command_line}`",
        "machine": machine.description(),
        "commit": machine.commit(),
        "date": datetime.date.today().isoformat(),
        "duration": f"{time.monotonic() - started:.0f} s",
    }
    return SuiteResult(about, rows, session.skipped)


def any_failure_counts(fresh: Results) -> bool:
    """A peer that cannot run a workload is a finding. Any other failure is an error."""
    failed = {c for suite in fresh.values() for row in suite.rows.values() for c in row.failures}
    return bool(failed - {*contenders.PEERS, "valgrind"})


def benchmark(names: list[str], space: Workspace, choices: Choices, output: Path, line: str) -> int:
    results.load(output / "results.json")  # refuse a damaged file before measuring, not after
    fresh: Results = {}
    for name in names or [n for n, s in SUITES.items() if s.in_quick_mode or not choices.quick]:
        result = measure(Session(name, space, choices), line)
        if result.rows or result.skipped:
            fresh[name] = result
            merged = results.merge(output / "results.json", {name: result})
            heading = f"## {name} ({result.about['duration']})"
            print(paragraphs(heading, report.suite_text(name, result)), end="\n\n", flush=True)
    if not fresh:
        raise BenchError(f"no workload of these suites is called {' or '.join(choices.workloads)}")
    print(report.targets_text(fresh))
    report.write_markdown(merged, output)
    progress(f"results are in {output}")
    return int(any_failure_counts(fresh))


def publish(names: list[str], output: Path) -> None:
    fresh = results.load(output / "results.json")
    if missing := [name for name in names if name not in fresh]:
        raise BenchError(f"{output} has no results for {', '.join(missing)}")
    merged = results.merge(PUBLISHED / "results.json", {n: fresh[n] for n in names or fresh})
    report.fill_pages(PAGES, report.blocks(merged, PUBLISHED, f"{PUBLISHED.name}/", short=True))
    progress(f"refreshed {', '.join(map(str, PAGES))}")


def dispatch(argv: Sequence[str]) -> int:
    given = parse_arguments(argv)
    space = Workspace(given.build.resolve())
    choices = Choices(
        workloads=given.programs,
        contenders=given.contenders,
        added=given.add,
        rounds=given.rounds,
        scale=given.scale,
        alternate=given.alternate,
        quick=given.quick,
        cores=given.cores,
    )
    # A partial run must not displace full results.
    partial = given.quick or given.programs or given.contenders or given.scale
    output = given.output or space.build / "bench" / ("partial" if partial else "results")
    if given.install:
        machine.install_packages()
    elif given.show:
        show(given.show, Session("show", space, choices))
    elif given.publish:
        publish(given.suites, output)
    else:
        return benchmark(given.suites, space, choices, output, shlex.join(["bench/run", *argv]))
    return 0


def main() -> int:
    try:
        return dispatch(sys.argv[1:])
    except (BenchError, Unavailable, OSError) as error:
        print(f"bench/run: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
