"""Gathers the rules of a command line."""

from pathlib import Path

from .. import terminal
from ..arguments import RuleRequest
from ..layout import Layout
from . import text


def add_to_environment(
    layout: Layout, request: RuleRequest, _: list[str], variables: dict[str, str]
) -> None:
    rules = text.parse(variables.get(text.VARIABLE, ""))[0]
    for name in request.files:
        shipped = layout.rule_sets / f"{name}.rules"
        found, problems = text.parse(text.read(shipped if shipped.exists() else Path(name)))
        rules += found
        for line, reason in problems:
            terminal.warn(f"{name}:{line}: {reason}")
    rules += [text.Rule(*text.split_rule(rule), [], []) for rule in request.rules]
    variables[text.VARIABLE] = text.compose(rules)
