"""Judges a program file before it runs."""

import os
import re
import shlex
import shutil
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..elf import MAGIC, Elf
from ..errors import Error
from ..files import map_file
from . import findings, loader, software
from .findings import Finding, Level

SHEBANG_BYTES = 256
INTERPRETER_DEPTH = 10
ENV_LONG_OPTIONS = {
    "--ignore-environment": "-i",
    "--unset": "-u",
    "--chdir": "-C",
    "--split-string": "-S",
}


class Start(NamedTuple):
    """The ELF program that a command comes down to, and what that is given."""

    program: Elf
    arguments: list[str]
    environment: dict[str, str]


def locate(name: str, environment: Mapping[str, str]) -> Path:
    """The file that a shell would run for this name, or failing that the name as a path."""
    return Path(shutil.which(name, path=environment.get("PATH", os.defpath)) or name)


def _shebang(script: Path, head: bytes) -> list[str]:
    """The interpreter and, as one word, whatever follows it: the kernel splits no further."""
    text = os.fsdecode(head[2:].split(b"\n")[0].split(b"\0")[0]).strip(" \t")
    if not text:
        raise Error(f"{script}: its #! line names no interpreter")
    return re.split(r"[ \t]+", text, maxsplit=1)


def _through_env(arguments: Sequence[str], environment: dict[str, str]) -> list[str]:
    """The command that env(1) runs, if any. Its changes are made to `environment`."""
    words = list(arguments)
    while words:
        word = words.pop(0)
        name, equals, value = word.partition("=")
        if name in ENV_LONG_OPTIONS:
            word = ENV_LONG_OPTIONS[name] + value
        if option := re.fullmatch(r"-([iv]*)(?:([uCS])(.*))?", word, re.S):
            flags, letter, value = option.groups()
            if "i" in flags or word == "-":
                environment.clear()
            if letter and not value and words:
                value = words.pop(0)
            if letter == "u":
                environment.pop(value, None)
            elif letter == "S":
                try:
                    words[:0] = shlex.split(value)
                except ValueError as cause:
                    raise Error(f"env -S {value}: {cause}") from None
        elif word.startswith("-"):
            continue
        elif equals:
            environment[name] = value
        else:
            return [word, *words]
    return []


def follow(path: Path, arguments: Sequence[str], environment: Mapping[str, str]) -> Start:
    """What runs when `path` is executed, past any #! lines and env commands."""
    current, arguments, environment = path, list(arguments), dict(environment)
    for _ in range(INTERPRETER_DEPTH):
        try:
            head = map_file(current)[:SHEBANG_BYTES]
        except Error as cause:
            raise (cause if current == path else Error(f"{path}: interpreter {cause}")) from None
        if head.startswith(b"#!"):
            name, *extra = _shebang(current, head)
            current, arguments = Path(name), [*extra, str(current), *arguments]
        elif not head.startswith(MAGIC):
            raise Error(f"{current}: neither an ELF program nor a #! script")
        elif current.name == "env" and (command := _through_env(arguments, environment)):
            current, arguments = locate(command[0], environment), command[1:]
        else:
            program = Elf(current)
            program.require_whole()
            if not program.foreign and not program.is_program:
                raise Error(f"{current}: a library, object or core file, not a program")
            return Start(program, arguments, environment)
    raise Error(f"{path}: too many levels of #! interpreters")


def privilege(path: Path, for_anyone: bool) -> str | None:
    """What makes the loader ignore the environment, for any user or only for this one."""
    status = path.stat()
    if os.statvfs(path).f_flag & os.ST_NOSUID:
        return None
    if status.st_mode & stat.S_ISUID and (for_anyone or status.st_uid != os.getuid()):
        return "is setuid"
    setgid = stat.S_ISGID | stat.S_IXGRP
    if status.st_mode & setgid == setgid and (for_anyone or status.st_gid != os.getgid()):
        return "is setgid"
    try:
        os.getxattr(path, "security.capability")
    except OSError:
        return None
    return "has file capabilities" if for_anyone or os.getuid() != 0 else None


def examine(start: Start, for_anyone: bool = True) -> list[Finding]:
    """What will limit the program's protection."""
    program, arguments, environment = start
    if obstacle := findings.unloadable(program):
        return [obstacle]
    privileged = privilege(program.path, for_anyone)
    if privileged:
        ignored = ("LD_PRELOAD", "LD_LIBRARY_PATH", "CLING_OPTIONS")
        environment = {name: value for name, value in environment.items() if name not in ignored}
    modules, missing = loader.load_order(program, environment)
    if rival := findings.rival_malloc(modules):
        return [rival]
    if not any(map(findings.is_libcling, modules)):
        if privileged:
            return [findings.preload_ignored(privileged)]
        reason = "it is started through an `env` that drops libcling from LD_PRELOAD"
        return [findings.unprotected(reason, "keep that variable")]
    heeded = findings.heeded(environment, program.path.resolve(), arguments)
    unseen = [Finding(Level.PROTECTED, f"{name} was not found or examined", "") for name in missing]
    if any(map(software.PYTHON.is_in, modules)):
        unseen.append(
            Finding(Level.PROTECTED, f"if it imports NumPy, that {software.NUMPY_CACHE}", "")
        )
    return [*findings.coverage(modules, heeded), *unseen]
