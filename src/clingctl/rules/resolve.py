"""Turns the rules of a command line into rules that the library can apply."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from .. import terminal
from ..arguments import RuleRequest
from ..check import program
from ..elf import Elf
from ..errors import Error
from ..layout import Layout
from . import target, text
from .search import Result, Search
from .text import Rule

SUFFIX = ".rules"
LONGEST_SHOWN = 200


def shipped_sets(layout: Layout) -> dict[str, Path]:
    return {path.stem: path for path in sorted(layout.rule_sets.glob(f"*{SUFFIX}"))}


def path_of(layout: Layout, name: str) -> Path:
    """A shipped set comes first, since `php` may well be a program in the current folder."""
    sets = shipped_sets(layout)
    if name not in sets and "/" not in name and not os.path.lexists(name):
        raise Error(f"{name}: no such file or set of rules (the sets are {', '.join(sets)})")
    return sets.get(name, Path(name))


def search_for(
    request: RuleRequest, start: program.Start | None, environment: Mapping[str, str]
) -> Search:
    search = Search(request.debug_folders)
    if start and not start.program.foreign:
        search.add(start.program, start.environment)
    for path in request.modules:
        search.add(Elf(path), environment)
    return search


def shown(rule: Rule | str) -> str:
    whole = str(rule)
    return whole if len(whole) <= LONGEST_SHOWN else f"{whole[:LONGEST_SHOWN]}..."


def _from_argument(argument: str) -> tuple[Rule, target.Target]:
    try:
        policy, words = text.split_rule(argument)
        meant = target.parse(words)
        if not str(meant) or text.COMMENT.search(f":{meant}"):
            raise Error("that is no function, line, module or frame")
    except Error as cause:
        raise Error(f"--rule '{shown(argument)}': {cause}") from None
    return Rule(policy, str(meant), [], []), meant


def _refresh(rule: Rule, search: Search) -> tuple[Rule, Result]:
    """A rule from a file, with the code for today's builds."""
    meant, stale = target.parse(rule.target), search.stale(rule)
    if stale and (meant.file or meant.module):
        # In another build, the same line or offset may be any code at all.
        reason = f"it is for another build of {stale[0].path}; check its place and write it anew"
        return rule, Result(False, [], reason)
    if rule.code and not stale:
        return rule, Result(True, [])
    result = search.find(meant)
    if not result.is_found and stale:
        return rule, result
    builds = {code.build_id for code in result.code}
    kept = [
        code
        for code in rule.code
        if code.build_id not in builds and not any(m.is_named(code.module) for m in stale)
    ]
    return rule._replace(code=kept + result.code), result


class Resolver:
    """Warns of each rule that it cannot find, but keeps it: a plugin may yet export the name."""

    def __init__(self, layout: Layout, search: Search) -> None:
        self._layout, self._search = layout, search
        self.has_failures = False

    def _fail(self, message: str) -> None:
        self.has_failures = True
        terminal.warn(message)

    def _tell(self, place: str, rule: Rule, result: Result) -> None:
        if not result.is_found:
            self._fail(f"{place}cannot find the rule {shown(rule)}: {result.remark}")
        elif result.remark:
            terminal.warn(f"{place}the rule {shown(rule)}: {result.remark}")

    def parse(self, source: str, contents: str) -> list[Rule]:
        rules, problems = text.parse(contents)
        for line, reason in problems:
            self._fail(f"{source}, line {line}: {reason}")
        return rules

    def _file(self, name: str, renewed: set[str]) -> list[Rule]:
        """Nothing is said of the `renewed` rules, which the command line gives again."""
        rules = self.parse(name, text.read(path_of(self._layout, name)))
        refreshed = [_refresh(rule, self._search) for rule in rules]
        if name not in shipped_sets(self._layout):
            for rule, result in refreshed:
                if str(rule) not in renewed:
                    self._tell(f"{name}, line {rule.line}: ", rule, result)
        elif not any(result.is_found for _, result in refreshed):
            # A set may hold the names of several versions, so only this is worth a warning.
            hint = "the library still looks for them in plugins and child processes"
            self._fail(f"cannot find any rule of the set {name} in the program; {hint}")
        return [rule for rule, _ in refreshed]

    def resolve(self, request: RuleRequest) -> list[Rule]:
        typed = [_from_argument(argument) for argument in request.rules]
        renewed = {str(rule) for rule, _ in typed}
        rules = [rule for name in request.files for rule in self._file(name, renewed)]
        for rule, meant in typed:
            result = self._search.find(meant)
            self._tell("", rule, result)
            rules.append(rule._replace(code=result.code))
        return rules


def compose(rules: Iterable[Rule]) -> str:
    """The text of these rules, with those that are the same joined, if the library can take it."""
    joined: dict[str, Rule] = {}
    for rule in rules:
        first = joined.setdefault(str(rule), rule._replace(code=[], comments=[]))
        first.code.extend(rule.code)
        first.comments.extend(rule.comments)
    if len(joined) > text.MOST_RULES:
        raise Error(f"there are {len(joined):,} rules, and the limit is {text.MOST_RULES:,}")
    result = text.compose(joined.values())
    if len(os.fsencode(result)) > text.MOST_BYTES:
        raise Error(
            "the rules take more than the limit of 1 MiB; name a caller or a module instead"
        )
    return result
