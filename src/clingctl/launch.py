"""Starts a command under the library."""

import os
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from . import options, terminal
from .arguments import RuleRequest
from .check import findings, loader, program
from .elf import Elf
from .errors import CANNOT_EXECUTE, NOT_FOUND, Error, file_error
from .files import parse_environment
from .layout import Layout

# Python ignores these at start-up, keeping no record of how it found them, and an ignored signal
# stays ignored across exec. Most callers leave them at their defaults.
IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


def _inherited_environment() -> dict[str, str]:
    """The environment as it was before Python, which may add LC_CTYPE to it."""
    try:
        return parse_environment(Path("/proc/self/environ").read_bytes())
    except OSError:
        return dict(os.environ)


def _add_preload(result: dict[str, str], library: Path) -> None:
    Elf(library).require_whole()
    if ":" in str(library) or " " in str(library) and ";" in str(library):
        raise Error(f"{library}: the loader cannot load from a path with ':' or ';' in it")
    name = str(library)
    if " " in name:
        # LD_PRELOAD splits at spaces and has no quoting. LD_LIBRARY_PATH does not split there.
        name = library.name
        folders = [result.get("LD_LIBRARY_PATH"), str(library.parent)]
        result["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
    others = loader.split_preloads(result.get("LD_PRELOAD", ""))
    others = [other for other in others if not Path(other).name.startswith(findings.SONAME_PREFIX)]
    result["LD_PRELOAD"] = ":".join([name, *others])


def _anchored_rule_file(inherited: str, settings: Mapping[str, str]) -> dict[str, str]:
    """A child that starts in another folder would not find a relative name."""
    name = (dict(options.parse(inherited)) | dict(settings)).get("rules")
    return {"rules": str(Path(name).absolute())} if name and not os.path.isabs(name) else {}


def environment(layout: Layout, settings: Mapping[str, str]) -> dict[str, str]:
    """Our environment with the library preloaded first, and `settings` after the inherited ones."""
    result = _inherited_environment()
    table = options.read_table(layout.options_table)
    inherited = result.get(options.VARIABLE, "")
    try:
        for name, value in options.parse(inherited):
            options.validate(table, name, value)
    except Error as cause:
        raise Error(f"{options.VARIABLE}: {cause}") from None
    settings = dict(settings) | _anchored_rule_file(inherited, settings)
    for name, value in settings.items():
        options.validate(table, name, value)
    if added := [options.format_setting(name, value) for name, value in settings.items()]:
        result[options.VARIABLE] = ":".join(filter(None, [inherited, *added]))
    _add_preload(result, layout.library)
    return result


def predict(command: list[str], variables: Mapping[str, str]) -> program.Start:
    return program.follow(program.locate(command[0], variables), command[1:], variables)


def add_rules(
    layout: Layout, request: RuleRequest, command: list[str], variables: dict[str, str]
) -> None:
    """Finds the code of the requested rules, and adds them to those in `variables`."""
    name = dict(options.parse(variables.get(options.VARIABLE, ""))).get("rules")
    if name and "%p" not in name and not os.path.isfile(name):
        raise Error(f"rules={name}: no such file (a shipped set is chosen with --rules)")
    if not request.is_empty:
        from .rules import command as rules

        rules.add_to_environment(layout, request, command, variables)


def warn_if_ineffective(
    command: list[str], variables: Mapping[str, str], least: findings.Level
) -> None:
    try:
        start = predict(command, variables)
        found = program.examine(start, for_anyone=False)
    except Error:
        return  # Either exec is about to give the reason, or the file runs without being readable.
    for finding in found:
        if finding.level >= least:
            state = finding.level.name.lower().replace("_", " ")
            terminal.warn(f"{start.program.path} is {state}: {finding.reason}; {finding.remedy}")


def start_error(name: str, cause: OSError) -> Error:
    if isinstance(cause, FileNotFoundError):
        is_present = program.locate(name, os.environ).is_file() and "/" in name
        reason = "its interpreter is missing" if is_present else "command not found"
        return Error(f"{name}: {reason}", NOT_FOUND)
    return file_error(name, cause, CANNOT_EXECUTE)


def run(
    layout: Layout, settings: Mapping[str, str], request: RuleRequest, command: list[str]
) -> NoReturn:
    """Becomes the command, so that its process id, exit status and signals are the caller's."""
    variables = environment(layout, settings)
    add_rules(layout, request, command, variables)
    warn_if_ineffective(command, variables, findings.Level.PARTLY_PROTECTED)
    for number in IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, variables)
    except OSError as cause:
        raise start_error(command[0], cause) from None
