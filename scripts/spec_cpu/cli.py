"""The command line of scripts/spec-cpu."""

import argparse
import time
from pathlib import Path

from . import SpecError, result_file
from .comparison import Side, compare, render, tunes_run
from .experiment import Experiment, note
from .kit import Kit

BUILD = Path(__file__).resolve().parents[2] / "build"


def compare_files(given: argparse.Namespace) -> int:
    base, other = (Side(str(path), result_file.read(path)) for path in (given.base, given.other))
    in_both = [tune for tune in tunes_run(base) if tune in tunes_run(other)]
    tune = given.tune or (in_both or ["base"])[0]
    if not given.tune and "peak" in in_both:
        note("comparing peak" if tune == "peak" else "comparing base; --tune peak compares peak")
    comparisons = compare(base, other, tune)
    print(render(comparisons))
    if not any(comparison.ratios for comparison in comparisons):
        raise SpecError(
            f"no benchmark has a successful {tune} run in both files, on the same input"
        )
    return 0


def run_harness(given: argparse.Namespace) -> int:
    if not given.arguments:
        raise SpecError("name the benchmarks to run after the config, for example: intrate")
    kit = Kit(given.installation)
    output = (given.output or BUILD / "spec-cpu" / time.strftime("%Y%m%d-%H%M%S")).resolve()
    experiment = Experiment(kit, given.arguments, given.library.resolve(), given.options, output)
    system, preloaded = experiment.run(kit.find_config(given.config))
    report = "\n\n".join(
        render(compare(system, preloaded, tune), [f"{tune}, preload/system", "time", "memory"])
        for tune in tunes_run(system, preloaded)
    )
    (output / "ratios.txt").write_text(report + "\n")
    print(report)
    note(f"results and logs are in {output}")
    return int(bool(system.peak_rss.keys() - preloaded.peak_rss.keys()))


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/spec-cpu", description="Measure an allocator with SPEC CPU2017 or CPU2006."
    )
    commands = parser.add_subparsers(required=True, dest="command")

    run = commands.add_parser("run", help="run the harness without and with the preload")
    run.set_defaults(action=run_harness)
    run.add_argument("--library", type=Path, default=BUILD / "libcling.so", help="what to preload")
    run.add_argument("--options", default="", help="CLING_OPTIONS for the second run")
    run.add_argument("--output", type=Path, help="a new folder for results and logs")
    run.add_argument("installation", type=Path, help="the folder that holds shrc")
    run.add_argument("config", help="a path, or a name in the installation's config folder")
    run.add_argument("arguments", nargs=argparse.REMAINDER, help="benchmarks and harness options")

    files = commands.add_parser("compare", help="print OTHER's run times over BASE's")
    files.set_defaults(action=compare_files)
    files.add_argument("--tune", choices=result_file.TUNES, help="default: base, if both have it")
    files.add_argument("base", type=Path, metavar="BASE.csv")
    files.add_argument("other", type=Path, metavar="OTHER.csv")
    return parser


def main() -> int:
    given = make_parser().parse_args()
    try:
        return int(given.action(given))
    except (SpecError, OSError) as error:
        note(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
