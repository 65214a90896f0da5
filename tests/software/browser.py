"""Drives a browser through pages/churn.html, for the tests and for the memory benchmark.

The page is a local file that loads itself again a given number of times. It reports on the
console, which each browser is told to copy to its output, so no server is involved.
"""

import contextlib
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from software.processes import Background, session_members, virtual_display

PAGE = Path(__file__).resolve().parent / "pages" / "churn.html"
MINIBROWSER_PATTERNS = ("lib/*/webkit2gtk-4.*/MiniBrowser", "libexec/webkit2gtk-4.*/MiniBrowser")
WEB_PROCESS_NAME = "WebKitWebProcess"[:15]
SECONDS_PER_PAGE = 120


class Browser(Background):
    """A browser that is on its way through `pages` loads, with its home in `directory`."""

    def __init__(
        self, command: Sequence[str | Path], env: Mapping[str, str], directory: Path, pages: int
    ) -> None:
        self.pages = pages
        own = {name: value for name, value in env.items() if not name.startswith(("XDG_", "DBUS_"))}
        own |= {"HOME": str(directory), "DBUS_SESSION_BUS_ADDRESS": "disabled:"}
        # MiniBrowser would take a query on its command line for a part of the file's name.
        start = directory / "start.html"
        start.write_text(f'<script>location.replace("{PAGE.as_uri()}?pages={pages}")</script>')
        super().__init__([*command, start.as_uri()], own, directory / "browser.log")

    def __enter__(self) -> "Browser":
        return self

    def digests(self) -> list[str]:
        """One checksum of the document for each page that is complete."""
        return re.findall(r"churned page \d+ to ([0-9a-f]{8})", self.output())

    def finished(self) -> bool:
        return len(self.digests()) >= self.pages

    def wait(self) -> list[str]:
        """Waits for the last page, and returns the checksums of all."""
        while (done := len(self.digests())) < self.pages:
            self._wait_for_page(done + 1)
        return self.digests()

    def _wait_for_page(self, page: int) -> None:
        self.wait_until(lambda: len(self.digests()) >= page, f"page {page}", SECONDS_PER_PAGE)

    def web_processes(self) -> list[int]:
        """The pids of the WebKit processes that hold documents."""
        return [pid for pid, name in session_members(self.pid).items() if name == WEB_PROCESS_NAME]


def find_minibrowser() -> Path | None:
    found = (path for pattern in MINIBROWSER_PATTERNS for path in Path("/usr").glob(pattern))
    return next(found, None)


@contextlib.contextmanager
def minibrowser(env: Mapping[str, str], directory: Path, pages: int) -> Iterator[Browser]:
    """Runs WebKitGTK on a display of its own, with its objects in the malloc that `env` selects."""
    program, xvfb = find_minibrowser(), shutil.which("Xvfb")
    if program is None or xvfb is None:
        raise FileNotFoundError("WebKitGTK needs the packages webkit2gtk-driver and xvfb")
    with virtual_display(xvfb, directory) as display:
        settings = {
            "Malloc": "1",
            "DISPLAY": display,
            "GDK_BACKEND": "x11",
            "NO_AT_BRIDGE": "1",
            # Without a GPU, compositing would spend the time in a software rasteriser.
            "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
        }
        command = [str(program), "--enable-write-console-messages-to-stdout=true"]
        with Browser(command, {**env, **settings}, directory, pages) as browser:
            yield browser
