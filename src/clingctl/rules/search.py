"""Finds the code of rules in a program, its libraries, and the modules that the user names."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePath
from typing import NamedTuple

from ..check import findings, loader
from ..elf import Elf
from ..errors import Error
from ..symbols import debug_folders_with, demangler
from .module import Module, merge
from .target import Target
from .text import Code, Rule, Span


class Result(NamedTuple):
    """`code` is only what the library would not find by itself."""

    is_found: bool
    code: list[Code]
    remark: str = ""  # why it is not found, or not quite as asked


def _missing(reason: str) -> Result:
    return Result(False, [], reason)


def _overlap(spans: list[Span], others: list[Span]) -> list[Span]:
    """Of two merged lists."""
    result, one, other = [], 0, 0
    while one < len(spans) and other < len(others):
        (start, end), (other_start, other_end) = spans[one], others[other]
        if max(start, other_start) < min(end, other_end):
            result.append(Span(max(start, other_start), min(end, other_end)))
        one, other = (one + 1, other) if end < other_end else (one, other + 1)
    return result


def _tie_to_builds(found: Mapping[Module, list[Span]], is_found: bool, remark: str = "") -> Result:
    """`is_found` says whether the library finds some of the target without these spans."""
    found = {module: spans for module, spans in found.items() if spans}
    code = [Code(m.build_id, spans, m.path.name) for m, spans in found.items() if m.build_id]
    remark = next((module.problem for module in found if module.problem), remark)
    if lacking := next((module for module in found if not module.build_id), None):
        remark = f"{lacking.path} has no build id to tie its code to; link it with -Wl,--build-id"
    return Result(is_found or bool(code), code, remark)


class Search:
    def __init__(self, debug_folders: Sequence[Path]) -> None:
        self._debug_folders = debug_folders_with(debug_folders)
        self._modules: dict[Path, Module] = {}
        self.find = cache(self._find)

    @property
    def modules(self) -> list[Module]:
        return list(self._modules.values())

    def add(self, elf: Elf, environment: Mapping[str, str]) -> None:
        """Adds a program or a plugin, and the libraries that it needs."""
        if elf.foreign:
            raise Error(f"{elf.path}: {elf.foreign}")
        for each in loader.load_order(elf, environment)[0]:
            if (real := each.path.resolve()) not in self._modules and not findings.is_libcling(
                each
            ):
                self._modules[real] = Module(each, self._debug_folders)

    def _at_path(self, name: str) -> Module | None:
        """The module in this file, which may be a plugin that is not searched otherwise."""
        if "/" not in name or not os.path.isfile(name):
            return None
        try:
            elf = Elf(Path(name))
            known = self._modules.get(elf.path.resolve())
            return known or (Module(elf, self._debug_folders) if elf.supported else None)
        except Error:
            return None

    def _named(self, name: str) -> list[Module]:
        """The modules of this name, or at this path, or else those with its base name."""
        if module := self._at_path(name):
            return [module]
        base = PurePath(name).name
        return [m for m in self.modules if m.is_named(base) or m.elf.path.name == base]

    def stale(self, rule: Rule) -> list[Module]:
        """The modules for which the rule has code of other builds only."""
        builds, names = {c.build_id for c in rule.code}, {c.module for c in rule.code}
        return [m for m in self.modules if m.build_id not in builds and any(map(m.is_named, names))]

    def has_build_for(self, rule: Rule) -> bool:
        return not {c.build_id for c in rule.code}.isdisjoint(m.build_id for m in self.modules)

    def is_known_to_library(self, name: str) -> bool:
        return any(module.is_named(name) or module.exported(name) for module in self.modules)

    def _find(self, target: Target) -> Result:
        if target.is_address:
            return self._address(target)
        if not target.file:
            return self._name(target.name)
        modules = self._named(target.module) if target.module else self.modules
        return self._line(target, modules or self.modules)

    def _address(self, target: Target) -> Result:
        # A frame's offset is the last byte of its call, and a site's is the next. No call is so
        # short that the other of the two bytes could end one.
        spans = [Span(max(target.offset - 1, 0), target.offset + 1)]
        named = self._named(target.module)
        same = [m for m in [*named, *self.modules] if m.build_id == target.build_id != ""]
        if target.build_id and not same:
            code = [Code(target.build_id, spans, PurePath(target.module).name)]
            remark = f"the frame is from another build of {named[0].path}" if named else ""
            return Result(not named, code, remark)
        if not (module := next(iter(same or named), None)):
            return _missing(f"{target.module} is not among the modules; name it with --module")
        if not any(map(module.has_call_ending_at, (target.offset, target.offset + 1))):
            return _missing(f"{module.path} has no call there; use a frame of 'allocated by'")
        return _tie_to_builds({module: spans}, False)

    def _functions(
        self, name: str, modules: Iterable[Module]
    ) -> tuple[dict[Module, list[Span]], str]:
        found = {module: module.functions(name) for module in modules}
        exactness = {function.is_exact for functions in found.values() for function in functions}
        is_exact = True in exactness
        spans = {
            module: [span for f in functions if f.is_exact == is_exact for span in f.spans]
            for module, functions in found.items()
        }
        remark = "no overload or instance is spelled like that, so the rule covers them all"
        return spans, remark if exactness == {False} else ""

    def _name(self, name: str) -> Result:
        spans, remark = self._functions(name, self.modules if "/" not in name else [])
        wanted = {}
        for module, found in spans.items():
            exported = set(module.exported(name))
            known = merge(exported)
            wanted[module] = module.calls_in(s for s in found if _overlap([s], known) != [s])
        for module in self._named(name):
            wanted[module] = [] if module.is_named(name) else module.whole()
        is_known = self.is_known_to_library(name) or any(m.is_named(name) for m in wanted)
        result = _tie_to_builds(wanted, is_known, remark)
        if result.is_found or result.remark and not remark:
            return result
        if any(spans.values()):
            return _missing("that function makes no call, so it allocates nothing")
        if "::" in name and not demangler():
            return _missing("C++ names need c++filt; install binutils")
        return _missing(f"no such function or module {self._where(self.modules)}")

    def _line(self, target: Target, modules: list[Module]) -> Result:
        spans = {module: module.line(target.file, target.line) for module in modules}
        spans = {module: found for module, found in spans.items() if found}
        if not spans:
            return _missing(f"no code for that line {self._where(modules)}")
        # A symbolizer may spell a name in a way that is not found. The line alone then serves.
        inside = self._functions(target.name, spans)[0] if target.name else {}
        if any(inside.values()):
            spans = {m: _overlap(merge(found), merge(inside[m])) for m, found in spans.items()}
            if not any(spans.values()):
                return _missing("that line is not in that function; is it from another build?")
        calls = {module: module.calls_in(found) for module, found in spans.items()}
        if not any(calls.values()):
            return _missing("that line makes no call, so it allocates nothing")
        return _tie_to_builds(calls, False)

    def _where(self, modules: list[Module]) -> str:
        if not modules:
            return "was found, since there is no program to look in; name one with --module"
        hint = "name a plugin or child program with --module"
        if modules[0].problem:
            hint = modules[0].problem
        elif not modules[0].has_debug_information:
            hint = f"it has no debug information, so give --debug-dir, or {hint}"
        return f"in {modules[0].path} or its libraries; {hint}"
