"""The site trie. Read it after the heap, so that it has the site of every object that was seen."""

from collections import Counter
from typing import NamedTuple

from .library import Library

NO_SITE = 0


class Node(NamedTuple):
    parent: int
    call: int  # the address of its record; zero in a root
    role: int
    wrappers: int
    callers: int
    ruling: int
    dangling_bytes: int


class Path(NamedTuple):
    """What tells sites apart for a reader. Nodes under different roots may share one."""

    calls: tuple[int, ...]  # from malloc's caller outward
    callers: int  # how many of them lie beyond the site
    remark: str


class Sites:
    def __init__(self, library: Library) -> None:
        self._constants = constants = library.constants
        self._goes_on = (constants["ROLE_WRAPPER"], constants["ROLE_ROOT"])
        self._incomplete = (*self._goes_on, constants["ROLE_OPEN"], constants["ROLE_CALLER"])
        self.nodes: list[Node] = []
        site, numbers = library.structs["site"], dict[int, int]()
        for address, data in library.registry("sites", "site"):
            for index, (parent, *rest) in enumerate(site.rows(data, *Node._fields)):
                # A parent comes before its children. One that is being added has none yet.
                self.nodes.append(Node(numbers.get(parent, NO_SITE), *rest))
                numbers[address + index * site.size] = len(self.nodes) - 1

    def counts(self) -> Counter[str]:
        """As count_sites in src/api/statistics.c."""
        counts, passes = Counter[str](), list[bool]()
        for node in self.nodes:
            is_reached = node.parent != NO_SITE and passes[node.parent]
            passes.append(not node.call or is_reached and node.role in self._goes_on)
            if node.call and is_reached:
                plain = "unwound_sites" if node.wrappers else "plain_sites"
                counts["wrappers" if node.role == self._constants["ROLE_WRAPPER"] else plain] += 1
        return counts

    def _lineage(self, number: int) -> list[Node]:
        """A node and those before it, as far as they have calls."""
        nodes = []
        while NO_SITE < number < len(self.nodes) and self.nodes[number].call:
            nodes.append(self.nodes[number])
            number = nodes[-1].parent
        return nodes

    def settled(self, number: int) -> list[Node]:
        """The path of the site that a node's objects are now known to belong to, the site first.
        The node itself may lie beyond, if it was reached before the path was known to end."""
        nodes = self._lineage(number)
        ends = [index for index, node in enumerate(nodes) if node.role not in self._incomplete]
        return nodes[max(ends, default=0) :]

    def path(self, number: int) -> Path:
        constants, nodes = self._constants, self.settled(number)
        if not nodes:
            remarks = {
                constants["SITE_OVERFLOW"]: "all sites past site_limit",
                constants["SITE_SINGLE"]: "all sites, under pools=0",
            }
            return Path((), 0, remarks.get(number, "objects that came or went during the reading"))
        remark = ""
        if nodes[0].parent == constants["SITE_NAMED"]:
            remark = "named by the program"
        elif nodes[0].role == constants["ROLE_WRAPPER"]:
            remark = "a wrapper's early objects"
        # A large object's path goes on through calls that are not known to be in wrappers.
        unclassified = [i for i, node in enumerate(nodes) if node.role == constants["ROLE_OPEN"]]
        callers = max([nodes[0].callers, *unclassified])
        return Path(tuple(node.call for node in reversed(nodes)), callers, remark)
