"""Turns results into Markdown and plots, and puts them into the performance pages."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import plots
from .errors import BenchError, Unavailable
from .results import Results, SuiteResult
from .session import progress
from .suites import SUITES
from .tables import paragraphs, table
from .targets import targets_table

BLOCK = re.compile(r"(<!-- bench:([\w-]+) -->\n).*?(<!-- /bench -->)", re.DOTALL)


def suite_text(name: str, result: SuiteResult, short: bool = False) -> str:
    notes = [
        f"- {workload} failed on {contender}: `{failure.replace('`', ' ')}`"
        for workload, row in result.rows.items()
        for contender, failure in row.failures.items()
    ]
    notes += [f"- {what} was skipped: {why}" for what, why in result.skipped.items()]
    suite = SUITES[name]
    tables = suite.digest if short and suite.digest else suite.tables
    return paragraphs(tables(result.rows) if result.rows else "", "\n".join(notes))


def measured(results: Results) -> list[str]:
    return [name for name in SUITES if name in results and results[name].rows]


def targets_text(results: Results) -> str:
    return targets_table([t for name in measured(results) for t in SUITES[name].targets(results)])


def runs_text(results: Results) -> str:
    keys = ("command", "date", "commit")
    machines: dict[str, dict[tuple[str, ...], list[str]]] = {}
    for name in measured(results):
        about = results[name].about
        runs = machines.setdefault(about["machine"], {})
        runs.setdefault(tuple(about[key] for key in keys), []).append(name)
    header = ["Suites", *(key.title() for key in keys)]
    return paragraphs(
        *(
            table(f"On {machine}", header, [[", ".join(v), *run] for run, v in runs.items()], 4)
            for machine, runs in machines.items()
        )
    )


def draw_plots(name: str, result: SuiteResult, folder: Path, link: str) -> str:
    links = []
    for plot, draw in SUITES[name].plots.items():
        try:
            plots.save(folder / f"{plot}.svg", draw, result.rows)
            links.append(f"![Plot: {plot.replace('-', ' ')}]({link}{plot}.svg)")
        except Unavailable as reason:
            progress(f"skipping the plot {plot}: {reason}")
    return paragraphs(*links)


def blocks(results: Results, folder: Path, link: str = "", short: bool = False) -> dict[str, str]:
    """The text for each block. Plots are saved in `folder`, which the text reaches by `link`."""
    texts = {"runs": runs_text(results)}
    for name in SUITES:
        if result := results.get(name):
            pictures = draw_plots(name, result, folder, link) if result.rows else ""
            texts[name] = paragraphs(pictures, suite_text(name, result, short))
    return texts


def write_markdown(results: Results, folder: Path) -> None:
    texts = {"targets": targets_text(results)} | blocks(results, folder)
    sections = [f"## {name}\n\n{text}" for name, text in texts.items() if text]
    (folder / "results.md").write_text(paragraphs("# Benchmark results", *sections) + "\n")


def fill_pages(pages: Sequence[Path], texts: Mapping[str, str]) -> None:
    """Rewrite what stands between each <!-- bench:NAME --> and <!-- /bench -->."""
    old = {page: page.read_text() for page in pages}
    present = {match[2] for text in old.values() for match in BLOCK.finditer(text)}
    if missing := texts.keys() - present:
        raise BenchError(
            f"no page has a <!-- bench:NAME --> block for {', '.join(sorted(missing))}"
        )
    for page, text in old.items():
        page.write_text(
            BLOCK.sub(lambda m: f"{m[1]}\n{texts.get(m[2]) or 'Not measured.'}\n\n{m[3]}", text)
        )
