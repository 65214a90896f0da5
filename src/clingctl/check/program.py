"""Judges a program file before it runs."""

import os
import re
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from ..elf import MAGIC, Elf
from ..errors import Error
from ..files import map_file
from . import findings, loader
from .findings import Finding, Level

SHEBANG_BYTES = 256
INTERPRETER_DEPTH = 5


def locate(name: str, environment: Mapping[str, str]) -> Path:
    """The file that a shell would run for this name, or failing that the name as a path."""
    return Path(shutil.which(name, path=environment.get("PATH", os.defpath)) or name)


def _interpreter(script: Path, head: bytes, environment: dict[str, str]) -> Path:
    """Follows a #! line, through env too, whose assignments go into `environment`."""
    words = re.findall(r"[^ \t]+", os.fsdecode(head[2:].split(b"\n")[0].split(b"\0")[0]))
    if not words:
        raise Error(f"{script}: its #! line names no interpreter")
    if Path(words[0]).name == "env":
        arguments = iter(words[1:])
        for word in arguments:
            name, equals, value = word.partition("=")
            if word in ("-u", "--unset"):
                environment.pop(next(arguments, ""), None)
            elif word in ("-i", "-", "--ignore-environment"):
                environment.clear()
            elif word.startswith("-"):
                continue
            elif equals:
                environment[name] = value
            else:
                return locate(word, environment)
    return Path(words[0])


def _executable(path: Path, environment: dict[str, str]) -> Elf:
    """The ELF program that runs when `path` is executed."""
    current = path
    for _ in range(INTERPRETER_DEPTH):
        try:
            head = map_file(current)[:SHEBANG_BYTES]
        except Error as cause:
            raise (cause if current == path else Error(f"{path}: interpreter {cause}")) from None
        if head.startswith(MAGIC):
            program = Elf(current)
            program.require_whole()
            if not program.foreign and not program.is_program:
                raise Error(f"{current}: a library, object or core file, not a program")
            return program
        if not head.startswith(b"#!"):
            raise Error(f"{current}: neither an ELF program nor a #! script")
        current = _interpreter(current, head, environment)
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


def _judge(program: Elf, environment: Mapping[str, str], for_anyone: bool) -> list[Finding]:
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
            reason = f"it {privileged}, so the loader ignores LD_PRELOAD"
            return [findings.unprotected(reason, "link it with `pkg-config --libs cling`")]
        return [findings.unprotected("its #! line drops LD_PRELOAD", "keep the variable there")]
    unseen = [Finding(Level.PROTECTED, f"{name} was not found or examined", "") for name in missing]
    return [*findings.coverage(modules, environment), *unseen]


def examine(
    path: Path, environment: Mapping[str, str], for_anyone: bool = True
) -> tuple[Path, list[Finding]]:
    """The program that runs for `path` in `environment`, and what will limit its protection."""
    environment = dict(environment)
    program = _executable(path, environment)
    return program.path, _judge(program, environment, for_anyone)
