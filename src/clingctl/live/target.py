"""What is read: the memory and the mapped files of a process, running or dumped."""

import abc
from pathlib import Path
from typing import NamedTuple

from ..errors import Error

DELETED = " (deleted)"
PAGE = 4096


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int
    path: str
    may_be_code: bool


class Unmapped(Error):
    """An address has no memory. In a running process, it may come from a pointer just freed."""


class Target(abc.ABC):
    pid: int
    program: str
    title: str  # How a message names it.

    @abc.abstractmethod
    def read(self, address: int, size: int) -> bytes:
        """All of these bytes, or else an Error."""

    @abc.abstractmethod
    def mappings(self) -> list[Mapping]:
        """Those of files, in address order."""

    def files_of(self, mapping: Mapping) -> list[Path]:
        """The paths that may lead to a mapped file, the surest first."""
        return [Path(mapping.path.removesuffix(DELETED))]

    def debug_folders(self) -> list[Path]:
        """Where it has debug files of its own."""
        return []

    def age(self) -> float | None:
        """The seconds for which it has run; None if it does not run."""
        return None

    def number(self, address: int, size: int = 8, signed: bool = False) -> int:
        return int.from_bytes(self.read(address, size), "little", signed=signed)

    def string(self, address: int) -> bytes:
        text = b""
        while True:
            position = address + len(text)
            part, end, _ = self.read(position, PAGE - position % PAGE).partition(b"\0")
            text += part
            if end:
                return text
