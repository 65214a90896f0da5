"""What keeps libcling from protecting a program, judged from its modules and its environment."""

import contextlib
import enum
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import options
from ..elf import Elf
from ..errors import Error
from ..files import map_file
from ..processors import NATIVE
from . import software


class Level(enum.IntEnum):
    PROTECTED = 0
    PARTLY_PROTECTED = 1
    NOT_PROTECTED = 2


class Finding(NamedTuple):
    """A reason with its remedy. One at the level PROTECTED is only a remark."""

    level: Level
    reason: str
    remedy: str


SANITIZERS = {
    "__asan_init": "AddressSanitizer",
    "__hwasan_init": "HWAddressSanitizer",
    "__lsan_init": "LeakSanitizer",
    "__msan_init": "MemorySanitizer",
    "__tsan_init": "ThreadSanitizer",
}
# Entry points that reach another allocator even when malloc is libcling's.
OTHER_ALLOCATORS = {
    "mallocx": "jemalloc",
    "je_malloc": "jemalloc",
    "_rjem_malloc": "jemalloc",
    "mi_malloc": "mimalloc",
    "mi_malloc_aligned": "mimalloc",
    "tc_malloc": "tcmalloc",
}
ONE_TIME_POLICIES = {"once", "trap"}
RULES_BYTES_MAX = 1 << 20
GO_RUNTIME = "_cgo_topofstack"
SONAME_PREFIX = "libcling.so"


def is_libcling(module: Elf) -> bool:
    return module.soname.startswith(SONAME_PREFIX)


def unprotected(reason: str, remedy: str) -> Finding:
    return Finding(Level.NOT_PROTECTED, reason, remedy)


POOLS_OFF = unprotected("pools=0 puts all sites in one pool", "remove it from CLING_OPTIONS")


def preload_ignored(privilege: str) -> Finding:
    reason = f"it {privilege}, so the loader ignores LD_PRELOAD"
    return unprotected(reason, "link it with `pkg-config --libs cling`")


def unloadable(program: Elf) -> Finding | None:
    """Why libcling cannot be loaded into this program in any way."""
    if program.foreign:
        return unprotected(f"it is {program.foreign}", f"use an {NATIVE.NAME} build")
    if program.interpreter is None:
        return unprotected("it is statically linked", "link it dynamically against glibc")
    if "ld-linux" not in program.interpreter:
        reason = f"it does not use glibc (its loader is {program.interpreter})"
        return unprotected(reason, "use a build that is linked against glibc")
    return None


def rival_malloc(modules: Sequence[Elf]) -> Finding | None:
    """What takes malloc from libcling, among modules in the order of symbol lookup."""
    for symbol, name in SANITIZERS.items():
        if modules[0].defines(symbol) or any(m.dynamic_symbols.defines(symbol) for m in modules):
            reason = f"it is built with {name}, which brings its own malloc"
            return unprotected(reason, "use a build without the sanitizer")
    if modules[0].defines("malloc"):
        remedy = "rebuild it to use the system's allocator"
        return unprotected("it defines its own malloc, which overrides any library's", remedy)
    first = next((m for m in modules if m.dynamic_symbols.defines("malloc")), None)
    if first and not is_libcling(first) and any(map(is_libcling, modules)):
        reason = f"malloc comes from {first.soname or first.name}, which is loaded before libcling"
        return unprotected(reason, "put libcling first in LD_PRELOAD, or first on the link line")
    return None


def _python_flags(arguments: Sequence[str]) -> str:
    """The letters of the interpreter's own options, which end at a script, -c or -m."""
    flags, words = "", iter(arguments)
    for word in words:
        if word == "--check-hash-based-pycs":
            next(words, None)
            continue
        option = re.fullmatch(r"-(?=\w)([^cmWX]*)(.?)(.*)", word, re.S)
        if not option:
            break
        letters, with_value, value = option.groups()
        flags += letters
        if with_value in ("c", "m"):
            break
        if with_value and not value:
            next(words, None)
    return flags


def heeded(
    environment: Mapping[str, str], program: Path, arguments: Sequence[str]
) -> dict[str, str]:
    """The environment without a switch that these arguments make the program ignore."""
    result = dict(environment)
    if program.name.startswith("python") and {"E", "I"} & set(_python_flags(arguments)):
        result.pop(software.PYTHON_SWITCH.variable, None)
    return result


def _other_allocators(modules: Sequence[Elf]) -> list[str]:
    def is_called(symbol: str) -> bool:
        imported = any(module.dynamic_symbols.imports(symbol) for module in modules)
        return imported and any(module.dynamic_symbols.defines(symbol) for module in modules)

    return sorted(
        {
            name
            for key, name in OTHER_ALLOCATORS.items()
            if modules[0].defines(key) or is_called(key)
        }
    )


def _rule_advice(
    known: software.Software, environment: Mapping[str, str]
) -> software.Advice | None:
    settings: dict[str, str] = {}
    rules = environment.get("CLING_RULES", "")
    with contextlib.suppress(Error):  # with settings that cannot be read, the advice stands
        settings = dict(options.parse(environment.get(options.VARIABLE, "")))
        if known.rule_set and settings.get("rules"):
            rules += os.fsdecode(map_file(Path(settings["rules"]))[:RULES_BYTES_MAX])
    return None if settings.get("policy") in ONE_TIME_POLICIES else known.rule_advice(rules)


def coverage(modules: Sequence[Elf], environment: Mapping[str, str]) -> Iterator[Finding]:
    """What still escapes when malloc is libcling's."""
    if options.pools_are_off(environment.get(options.VARIABLE, "")):
        yield POOLS_OFF
    for known in software.among(modules):
        if known.hides_objects(environment):
            yield Finding(Level.PARTLY_PROTECTED, *known.hidden)
        for advice in filter(None, [known.remark, _rule_advice(known, environment)]):
            yield Finding(Level.PROTECTED, *advice)
    for name in _other_allocators(modules):
        reason = f"it calls {name} directly, and those objects bypass malloc"
        yield Finding(Level.PARTLY_PROTECTED, reason, "rebuild it to use the system's allocator")
    if modules[0].defines(GO_RUNTIME):
        reason = "Go objects live in the garbage collector's heap; libcling serves only the C code"
        yield Finding(Level.PROTECTED, reason, "")
