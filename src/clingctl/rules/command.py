"""clingctl rules, and the rules of run and audit."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from .. import elf, launch, terminal
from ..arguments import RuleRequest
from ..check import program
from ..errors import Error, file_error
from ..layout import Layout
from . import resolve, target, text
from .search import Search
from .text import Problem, Rule

HAS_PROBLEMS = 1
NEEDS_CODE = "it needs a 'code' line, which clingctl rules writes"
LONGEST_VARIABLE = 128 * 1024  # Linux's limit, with the name


def add_to_environment(
    layout: Layout, request: RuleRequest, command: list[str], variables: dict[str, str]
) -> None:
    try:
        start = launch.predict(command, variables)
    except Error:
        start = None  # Either exec is about to give the reason, or the file cannot be read.
    resolver = resolve.Resolver(layout, resolve.search_for(request, start, variables))
    rules = resolver.parse(text.VARIABLE, variables.get(text.VARIABLE, ""))
    rules += resolver.resolve(request)
    value = resolve.compose(rule._replace(comments=[]) for rule in rules)
    if len(os.fsencode(f"{text.VARIABLE}={value}")) >= LONGEST_VARIABLE:
        remedy = "write them to a file with 'clingctl rules', and run with -o rules=FILE"
        raise Error(f"the rules take more than the 128 KiB that a variable holds; {remedy}")
    variables[text.VARIABLE] = value


def _search(request: RuleRequest, name: str | None) -> Search:
    start = program.follow(program.locate(name, os.environ), [], os.environ) if name else None
    if start and start.program.foreign:
        raise Error(f"{start.program.path}: {start.program.foreign}")
    return resolve.search_for(request, start, os.environ)


def _save(contents: bytes, output: Path) -> None:
    try:
        if output.is_file():
            with output.open("rb") as file:
                if file.read(len(elf.MAGIC)) == elf.MAGIC:
                    raise Error(f"{output}: that is a program or library; give -o another name")
        output.write_bytes(contents)
    except OSError as cause:
        raise file_error(output, cause) from None


def write(layout: Layout, request: RuleRequest, name: str | None, output: Path | None) -> int:
    resolver = resolve.Resolver(layout, _search(request, name))
    contents = os.fsencode(resolve.compose(resolver.resolve(request)))
    if output:
        _save(contents, output)
    else:
        sys.stdout.buffer.write(contents)
        sys.stdout.buffer.flush()
    return HAS_PROBLEMS if resolver.has_failures else 0


def _faults(rule: Rule, search: Search) -> Iterator[str]:
    """Why the library, which has only the file and the modules' exports, would miss the rule."""
    if stale := search.stale(rule):
        yield f"its code is for another build of {stale[0].path}"
    elif not search.modules:
        if rule.lacks_code:
            yield NEEDS_CODE
    elif rule.code and not search.has_build_for(rule):
        name = rule.code[0].module or f"the build {rule.code[0].build_id}"
        yield f"its code is in {name}, which was not examined; name that with --module"
    elif not rule.code:
        result = search.find(target.parse(rule.target))
        if not result.is_found:
            yield result.remark
        elif not search.is_known_to_library(rule.target) and result.code:
            yield f"it is not an exported name, so {NEEDS_CODE}"


def check(layout: Layout, request: RuleRequest, name: str | None, file: str) -> int:
    search = _search(request, name)
    rules, problems = text.parse(text.read(resolve.path_of(layout, file)))
    for rule in rules:
        problems += (
            Problem(rule.line, f"{resolve.shown(rule)}: {f}") for f in _faults(rule, search)
        )
    for line, reason in sorted(problems):
        terminal.line(f"{file}, line {line}: {reason}")
    counts = f"{terminal.counted(len(rules), 'rule')}, {terminal.counted(len(problems), 'problem')}"
    scope = "" if search.modules else " (name a program to check its names and builds too)"
    terminal.line(f"{file}: {counts}{scope}", "bad" if problems else "good")
    return HAS_PROBLEMS if problems else 0


def list_sets(layout: Layout) -> int:
    for name, path in resolve.shipped_sets(layout).items():
        terminal.line(f"{name:<10}{text.read(path).splitlines()[0].lstrip('# ')}")
        terminal.line(f"{'':<10}{path}")
    return 0
