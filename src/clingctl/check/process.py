"""Judges a running process by its modules and by its libcling's own state, without stopping it."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from .. import options
from ..elf import Elf
from ..errors import Error
from ..files import parse_environment
from ..live import library as live
from ..live.budget import read_budgets
from ..live.modules import mapping_at, modules_of
from ..live.process import Process
from ..live.protection import policy_in_force, shortfalls
from ..live.settings import Settings
from ..live.target import DELETED, Mapping, Unmapped
from . import findings, program, software
from .findings import Finding, Level

WORD = 8
R_DEBUG_MAP, LINK_MAP_DYNAMIC, LINK_MAP_NEXT = 8, 16, 24
LIST_LIMIT = 65536


class Judgement(NamedTuple):
    findings: list[Finding]
    in_force: str = ""  # the policy, where libcling serves malloc


def _is_libcling(mapping: Mapping) -> bool:
    return Path(mapping.path).name.startswith(findings.SONAME_PREFIX)


class Examiner:
    def __init__(self, process: Process, library: Path) -> None:
        """`library` stands in for the file of a libcling that was deleted."""
        self._process, self._stand_in = process, library
        self._mappings = process.mappings()
        self._first_environment = process.contents("environ")
        self._command = os.fsdecode(process.contents("cmdline")).split("\0")
        try:
            self._program_path = os.readlink(process.folder / "exe")
        except PermissionError:
            raise process.forbidden() from None
        except OSError:
            raise process.ended() from None
        self._program = Elf(process.folder / "exe", self._program_path)
        if not self._program.foreign and not self._program.is_program:
            cause = "was started as an argument of the loader; start it directly"
            raise Error(f"process {process.pid} {cause}")

    def judge(self) -> Judgement:
        if obstacle := findings.unloadable(self._program):
            return Judgement([obstacle])
        order = self._load_order() if self._process.is_readable else []
        code = [mapping for mapping in self._mappings if mapping.may_be_code]
        files = {m.path: m for m in order or code if m.path != self._program_path}
        modules = [self._program, *filter(None, map(self._open, files.values()))]
        first = next(filter(findings.is_libcling, modules), None)
        # Of the libraries, only the load order tells whose malloc counts.
        if rival := findings.rival_malloc(modules if order or not first else modules[:1]):
            return Judgement([rival])
        if not first:
            return Judgement([self._not_loaded()])
        if not self._process.is_readable:
            raise self._process.forbidden()
        if not order:
            cause = "its load order, which decides whose malloc it uses, could not be read"
            raise Error(f"{self._process.title}: {cause}; try again")
        return self._judge_library(first.name, modules)

    def _judge_library(self, path: str, modules: list[Elf]) -> Judgement:
        library = next(
            (one for one in live.find_libraries(self._process) if one.path == path), None
        )
        if not library:
            raise live.too_old(self._process, path)
        library.require_started()
        settings = Settings(library)
        budgets = read_budgets(library, settings)
        found = shortfalls(library, settings, budgets)
        found += self._coverage(modules, settings, is_settled=any(one.level for one in found))
        if path.endswith(DELETED):
            reason = "it runs a libcling that has since been replaced or removed"
            found.append(Finding(Level.PROTECTED, reason, "restart it to use the installed one"))
        return Judgement(found, policy_in_force(settings, budgets))

    def _coverage(self, modules: list[Elf], settings: Settings, is_settled: bool) -> list[Finding]:
        """`is_settled` says that the process is known to fall short anyway."""
        environment, is_whole = self._environment(modules)
        environment = findings.heeded(environment, Path(self._program_path), self._command[1:])
        environment[options.VARIABLE] = f"policy={settings.policy}"
        environment["CLING_RULES"] = "\n".join(rule.text for rule in settings.rules)
        doubts = []
        for switch in filter(None, (known.switch for known in software.among(modules))):
            if not is_whole and switch.variable not in environment:
                environment[switch.variable] = switch.values[0]
                doubts.append(f"{switch.variable}={switch.values[0]}")
        found = list(findings.coverage(modules, environment))
        if doubts:
            doubt = f"has cleared its environment, so nothing shows whether it had {doubts[0]}"
            if not is_settled and not any(finding.level for finding in found):
                raise Error(f"{self._process.title} {doubt}; check the process that started it")
            found.append(Finding(Level.PROTECTED, f"it {doubt}", ""))
        return found

    def _environment(self, modules: list[Elf]) -> tuple[dict[str, str], bool]:
        """The one that it started with, and whether that is all of it. A process that sets its
        title writes over that, and usually keeps a copy."""
        block = self._first_environment
        environment = parse_environment(block)
        if b"\0\0" not in block and (environment or not block):
            return environment, True
        biases = {module.mapping.path: module.bias for module in modules_of(self._process)}
        entries: list[bytes] = []
        for module in modules:
            offset = module.dynamic_symbols.address_of("__environ")
            if offset is not None and module.name in biases:
                with contextlib.suppress(Unmapped):
                    array = self._process.number(biases[module.name] + offset)
                    for slot in range(array, array + LIST_LIMIT * WORD, WORD):
                        if not (entry := self._process.number(slot)):
                            break
                        entries.append(self._process.string(entry))
                break
        environment = parse_environment(b"\0".join(entries))
        return environment, "LD_PRELOAD" in environment

    def _not_loaded(self) -> Finding:
        if privileged := program.privilege(self._program.path, for_anyone=True):
            return findings.preload_ignored(privileged)
        preloads = parse_environment(self._first_environment).get("LD_PRELOAD", "")
        if findings.SONAME_PREFIX in preloads:
            reason = f"libcling is not loaded, although LD_PRELOAD is {preloads}"
            return findings.unprotected(reason, "make that path readable where the process runs")
        return findings.unprotected("libcling is not loaded", "restart it under `clingctl run`")

    def _open(self, mapping: Mapping) -> Elf | None:
        paths = self._process.files_of(mapping)
        for path in [*paths, self._stand_in] if _is_libcling(mapping) else paths:
            with contextlib.suppress(Error):
                return Elf(path, mapping.path)
        return None

    def _load_order(self) -> list[Mapping]:
        """A mapping of each module, in the order of the loader's list; empty if that is broken."""
        first = next((m for m in self._mappings if m.path == self._program_path), None)
        slot, word = self._program.debug_slot, self._process.number
        if first is None or slot is None:
            return []
        order: list[Mapping] = []
        with contextlib.suppress(Unmapped):
            bias = first.start - first.offset - self._program.first_address
            link_map = word(word(bias + slot) + R_DEBUG_MAP)
            for _ in range(LIST_LIMIT):
                if not link_map:
                    return order
                order += filter(
                    None, [mapping_at(self._mappings, word(link_map + LINK_MAP_DYNAMIC))]
                )
                link_map = word(link_map + LINK_MAP_NEXT)
        return []
