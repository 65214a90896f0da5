"""clingctl audit."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import launch, terminal
from ..arguments import RuleRequest
from ..check import findings
from ..errors import Error, file_error
from ..files import map_file
from ..layout import Layout
from ..symbols import Symbolizer
from . import collect, recording, saved, verdict, view
from .baseline import Baseline
from .model import Audit
from .recording import Recording

FORWARDED = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
FORWARDED |= {signal.SIGUSR1, signal.SIGUSR2}
SI_KERNEL = 0x80
BELOW_THRESHOLD = 1


class Output(NamedTuple):
    as_json: bool
    save: Path | None
    top: int
    fail_under: float | None
    baseline: Baseline | None


def _supervise(command: list[str], variables: Mapping[str, str], output: Output) -> int:
    """Runs the command to its end, passing signals on. Returns the status a shell would give."""
    awaited = FORWARDED | {signal.SIGCHLD}
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    inherited = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)

    def restore_signals() -> None:
        signal.signal(signal.SIGCHLD, on_child)
        signal.pthread_sigmask(signal.SIG_SETMASK, inherited)

    try:
        child = subprocess.Popen(
            command,
            env=variables,
            stdout=sys.stderr if output.as_json else None,
            close_fds=False,
            preexec_fn=restore_signals,
        )
        while child.poll() is None:
            received = signal.sigwaitinfo(awaited)
            # The terminal signals the whole process group, so the command has those already.
            if received.si_signo in FORWARDED and received.si_code != SI_KERNEL:
                child.send_signal(received.si_signo)
        while signal.sigtimedwait(awaited, 0):
            continue
    except OSError as cause:
        raise launch.start_error(command[0], cause) from None
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, inherited)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _drop_box(parent: Path) -> Path:
    """A folder that workers may write to after they change user, but that others cannot find."""
    parent.chmod(0o711)
    folder = Path(tempfile.mkdtemp(dir=parent))
    folder.chmod(0o1733)
    return folder


def _is_running(pid: int) -> bool:
    try:
        return b") Z " not in Path("/proc", str(pid), "stat").read_bytes()
    except OSError:
        return False


def _forget_ignored_switches(
    recordings: Sequence[Recording], command: list[str], variables: Mapping[str, str]
) -> None:
    """A recording holds no arguments, so this is known only of the command's own program."""
    try:
        start = launch.predict(command, variables)
    except Error:
        return
    path = start.program.path.resolve()
    for one in recordings:
        if Path(one.program) == path:
            one.settings = findings.heeded(one.settings, path, start.arguments)


def _require_writable(path: Path) -> None:
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise Error(f"{path}: cannot be written")


def read_baseline(path: Path) -> Baseline:
    contents = map_file(path)
    if recording.is_recording(contents):
        raise Error(f"{path}: a baseline is the JSON that --save writes; convert this with --load")
    return Baseline(str(path), saved.decode(path, contents[:]))


def _present(audit: Audit, output: Output) -> int:
    if output.save:
        try:
            output.save.write_text(saved.encode(audit))
        except OSError as cause:
            raise file_error(output.save, cause) from None
    judged = verdict.judge(audit)
    change = output.baseline.compare(audit, judged) if output.baseline else None
    if output.as_json:
        sys.stdout.write(saved.encode(audit, change))
    else:
        view.show(audit, judged, output.top)
        if change:
            view.show_change(audit, judged, change)
    reasons = [] if output.fail_under is None else judged.shortfalls(output.fail_under)
    reasons += change.failures if change else []
    for reason in reasons:
        terminal.complain(f"the audit fails: {reason}")
    return BELOW_THRESHOLD if reasons else 0


def run(
    layout: Layout,
    settings: dict[str, str],
    rules: RuleRequest,
    command: list[str],
    symbolizer: Symbolizer,
    output: Output,
) -> int:
    if output.save:
        _require_writable(output.save)
    if "audit_path" in settings:
        raise Error("audit sets audit_path itself; use --save, or `clingctl run` and then --load")
    base = os.path.abspath(tempfile.gettempdir())  # a child may start in another folder
    base = "/tmp" if "%p" in base else base
    with tempfile.TemporaryDirectory("", "clingctl-", base, ignore_cleanup_errors=True) as parent:
        folder = _drop_box(Path(parent))
        variables = launch.environment(layout, settings | {"audit_path": f"{folder}/%p"})
        launch.add_rules(layout, rules, command, variables)
        launch.warn_if_ineffective(command, variables, findings.Level.NOT_PROTECTED)
        status = _supervise(command, variables, output)
        recordings = recording.read_folder(folder)
    if not any(r.entries or r.unrecorded for r in recordings):
        reason = f"{command[0]} made no allocation through libcling, so there is nothing to audit"
        raise Error(f"{reason} (see 'clingctl check')", status or BELOW_THRESHOLD)
    if running := {r.pid for r in recordings if _is_running(r.pid)}:
        count = terminal.counted(len(running), "process")
        terminal.warn(f"{count} outlived the command; keep a server in the foreground to audit it")
    _forget_ignored_switches(recordings, command, variables)
    shown = _present(collect.combine(recordings, symbolizer, command, status), output)
    return status or shown


def load(paths: Sequence[Path], symbolizer: Symbolizer, output: Output) -> int:
    recordings = []
    for path in paths:
        if path.is_dir():
            recordings += recording.read_folder(path)
        elif recording.is_recording(contents := map_file(path)):
            recordings.append(recording.read(path, contents))
        else:
            audit = saved.decode(path, contents[:])
            if len(paths) > 1:
                raise Error(f"{path}: a saved audit cannot be combined with other files")
            return _present(audit, output)
    if not recordings:
        raise Error(f"{paths[0]}: holds no file from the option audit_path")
    return _present(collect.combine(recordings, symbolizer, [], None), output)
