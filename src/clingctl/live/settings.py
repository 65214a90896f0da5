"""The policy, options and rules that are in force, as the library holds them."""

import os
from collections import Counter
from typing import NamedTuple

from ..check.findings import ONE_TIME_POLICIES
from .library import Library
from .sites import Sites

NUMBER_SIZE = 8


class Rule(NamedTuple):
    text: str
    policy: str  # in force, which is not the text's if trapping could not be had
    is_stale: bool


class Settings:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._choices: dict[str, list[str]] = {}
        self.options: dict[str, int | str] = {}
        layout, data = library.structs["options"], library.contents("options")
        for member, place in layout.members.items():
            name, _, choices = member.partition(" ")
            if place.size != NUMBER_SIZE:
                self.options[name] = os.fsdecode(layout.part(data, member).partition(b"\0")[0])
            elif choices:
                self._choices[name] = choices.split("|")
                self.options[name] = self._choice(name, layout.column(data, member)[0])
            else:
                self.options[name] = layout.column(data, member)[0]
        self.policy = self._default_policy()
        self.rules = self._rules()
        self.rejected_count = library.value("complaint_count")
        lines = library.contents("complaints").rstrip(b"\0") if self.rejected_count else b""
        self.rejected = [os.fsdecode(line).removeprefix("cling: ") for line in lines.splitlines()]

    @property
    def has_one_time_policy(self) -> bool:
        """Whether any site is never to reuse an address."""
        return not ONE_TIME_POLICIES.isdisjoint([self.policy, *(r.policy for r in self.rules)])

    def _choice(self, name: str, number: int) -> str:
        choices = self._choices[name]
        return choices[number] if number < len(choices) else str(number)

    def _default_policy(self) -> str:
        _, first = next(self._library.registry("sites", "site"), (0, b""))
        policies = self._library.structs["site"].column(first, "policy")
        return self._choice("policy", policies[self._library.constants["SITE_STACK"]])

    def _rules(self) -> list[Rule]:
        library = self._library
        data = library.array("rule", library.value("rules"), library.value("rule_count"))
        return [
            Rule(os.fsdecode(library.target.string(at)), self._choice("policy", policy), stale != 0)
            for at, policy, stale in library.structs["rule"].rows(
                data, "text", "policy", "is_stale"
            )
        ]


class Rulings:
    """How many objects the sites with rules have had. Read this before the heap: a bucket that is
    let go meanwhile is then missed for once, and never counted twice."""

    def __init__(self, library: Library) -> None:
        self._library = library
        layout = library.structs["ruling"]
        self._objects = Counter[int]()
        for _, data in library.registry("rulings", "ruling"):
            for site, objects in layout.rows(data, "site", "objects"):
                self._objects[site] += objects

    def objects_by_rule(self, sites: Sites, held: Counter[int]) -> Counter[int]:
        """As rules_count_objects in src/site/ruling.c."""
        layout = self._library.structs["ruling"]
        data = b"".join(chunk for _, chunk in self._library.registry("rulings", "ruling"))
        by_set = Counter[int]()
        for number, count in (self._objects + held).items() if data else ():
            nodes = sites.settled(number)
            if nodes and nodes[0].ruling:
                rules = layout.part(data, "rules", nodes[0].ruling - 1)
                by_set[int.from_bytes(rules, "little")] += count
        by_rule = Counter[int]()
        for members, count in by_set.items():
            by_rule.update({n: count for n in range(members.bit_length()) if members >> n & 1})
        return by_rule
