"""A browser's memory over time, as in the Cling paper's figures 11 and 12."""

import re
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

from ..contenders import BASELINE, CONTROL, Contender
from ..errors import Unavailable
from ..meter import Sample
from ..results import Row, Rows
from ..session import Session, progress
from ..suite import Suite
from ..tables import MIB, Metric, value_table
from ..workspace import ENVIRONMENT, ROOT

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGES = 16
SECONDS_PER_PAGE = 20
SAMPLE_PERIOD = 0.2
MEMORY = Metric("memory", "RSS plus page tables", "MiB", MIB, 0)
SIZE = Metric("address_space", "Address space", "MiB", MIB, 0)


def sample_processes(pids: list[int]) -> Sample:
    sample = {MEMORY.key: 0.0, SIZE.key: 0.0}
    for pid in pids:
        status = Path(f"/proc/{pid}/status").read_text()
        for name, kib in re.findall(r"Vm(RSS|PTE|Size):\s*(\d+)", status):
            sample[SIZE.key if name == "Size" else MEMORY.key] += int(kib) * 1024
    return sample


def browse(contender: Contender, pages: int) -> tuple[list[Sample], list[str]]:
    """Returns samples of the web process from the first page on, and each page's checksum."""
    if str(ROOT / "tests") not in sys.path:
        sys.path.append(str(ROOT / "tests"))
    from software.browser import find_minibrowser, minibrowser

    if find_minibrowser() is None:
        raise Unavailable("WebKitGTK's MiniBrowser is not installed (bench/run --install)")
    series: list[Sample] = []
    with (
        tempfile.TemporaryDirectory(prefix="cling-bench-", ignore_cleanup_errors=True) as folder,
        minibrowser({**ENVIRONMENT, **contender.env}, Path(folder), pages) as browser,
    ):
        started = time.monotonic()
        while not browser.finished():
            time.sleep(SAMPLE_PERIOD)
            elapsed, done = time.monotonic() - started, len(browser.digests())
            if browser.process.poll() is not None or elapsed > (done + 1) * SECONDS_PER_PAGE:
                raise OSError(f"the browser stopped after {done} pages")
            if done and (pids := browser.web_processes()):
                series.append({"time": round(elapsed, 2), **sample_processes(pids)})
        return series, browser.digests()


def measure(session: Session) -> Rows:
    """The row's samples are moments of one run, not rounds."""
    if not session.wants("MiniBrowser"):
        return {}
    row, digests = Row(), {}
    for contender in session.contenders(["cling", "one-pool", "once"]):
        progress(f"{session.suite}: {contender.name}")
        try:
            series, digests[contender.name] = browse(
                contender, max(2, round(PAGES * session.scale))
            )
        except OSError as error:
            row.failures[contender.name] = str(error)
            continue
        if digests[contender.name] == digests.get(BASELINE, digests[contender.name]):
            row.samples[contender.name] = series
        else:
            row.failures[contender.name] = "the pages differ from glibc's"
    return {"MiniBrowser": row}


def draw(figure: "Figure", rows: Rows) -> None:
    for axes, metric in zip(figure.subplots(1, 2), (MEMORY, SIZE), strict=True):
        for name, series in rows["MiniBrowser"].samples.items():
            style = {BASELINE: "k-", CONTROL: "k:"}.get(name, "-")
            values = [sample[metric.key] / metric.divisor for sample in series]
            axes.plot([sample["time"] for sample in series], values, style, label=name)
        axes.set(xlabel="Seconds", ylabel=metric.unit, title=metric.title)
        axes.set_ylim(bottom=0)
        axes.legend(loc="lower right")


BROWSER = Suite(
    "WebKitGTK's memory over time",
    measure,
    lambda rows: value_table("Medians over the run", rows["MiniBrowser"], [MEMORY, SIZE]),
    plots={"browser-memory": draw},
)
