"""clingctl check."""

from pathlib import Path

from .. import launch, terminal
from ..errors import Error
from ..layout import Layout
from ..live.process import Process
from . import program
from .findings import Finding, Level
from .process import Examiner

SHELLS = ("sh", "ash", "bash", "dash", "ksh", "zsh")
STYLES: dict[Level, terminal.Style] = {
    Level.PROTECTED: "good",
    Level.PARTLY_PROTECTED: "weak",
    Level.NOT_PROTECTED: "bad",
}


def _report(subject: str, verdicts: dict[Level, str], found: list[Finding]) -> int:
    level = max((finding.level for finding in found), default=Level.PROTECTED)
    terminal.line(f"{subject}: {verdicts[level]}", STYLES[level])
    for finding in found:
        label = "note" if finding.level == Level.PROTECTED else "why"
        terminal.paragraph(finding.reason, f"  {label}: ")
        if finding.remedy:
            terminal.paragraph(finding.remedy, "  fix: ")
    return 0 if level == Level.PROTECTED else 1


def check_file(layout: Layout, name: str) -> int:
    environment = launch.environment(layout, {})
    path = Path(name) if Path(name).is_file() else program.locate(name, environment)
    start = program.follow(path, [], environment)
    executable, found = start.program.path, program.examine(start)
    if not found and executable != path and executable.name in SHELLS:
        raise Error(f"{path}: a shell script; check the program that it starts, or use --pid")
    verdicts = {
        Level.PROTECTED: "will be protected under `clingctl run`",
        Level.PARTLY_PROTECTED: "will be only partly protected",
        Level.NOT_PROTECTED: "will not be protected",
    }
    subject = str(path) if executable == path else f"{path} (run by {executable})"
    return _report(subject, verdicts, found)


def check_process(layout: Layout, pid: int) -> int:
    process = Process(pid)
    found, in_force = Examiner(process, layout.library).judge()
    verdicts = {
        Level.PROTECTED: "protected",
        Level.PARTLY_PROTECTED: "only partly protected",
        Level.NOT_PROTECTED: "not protected",
    }
    if in_force:
        verdicts = {level: f"{verdict} ({in_force})" for level, verdict in verdicts.items()}
    return _report(process.title, verdicts, found)
