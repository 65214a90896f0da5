"""Finds the head of every run in the meta-heap, as space_walk does, but without its lock.

Each head has its run's length, so the walk leaps over spans however long they are. When the
process has merged the next run into a span meanwhile, the walk lands on no head. It then goes back
to the last head that still is one, and follows the lengths from there.
"""

import time
from collections.abc import Iterator

from ..errors import Error
from .library import Library
from .target import Unmapped

# A read is as long as the heads in the last one promise, so sparse stretches cost little.
READ_PER_HEAD, READ_MAX = 32, 4096
ATTEMPTS, PAUSE_SECONDS = 5, 0.001
SEARCH_MAX = 1 << 22
SPAN_KINDS = ("COLD", "DEAD", "WITHHELD", "VACANT", "UNMAPPED")


class Descriptors:
    """Adjacent descriptors, read at one time."""

    def __init__(self, library: Library, address: int, count: int) -> None:
        self.layout = library.structs["descriptor"]
        self.data = library.array("descriptor", address, count)
        self.kinds = self.layout.column(self.data, "kind")
        self.lengths = self.layout.column(self.data, "blocks")


class Walk:
    def __init__(self, library: Library) -> None:
        self._library = library
        constants = library.constants
        self._base, self._size = library.value("descriptors"), library.structs["descriptor"].size
        self._first = library.value("lowest", signed=True) // constants["SMALL_BLOCK_SIZE"]
        self._end = library.value("carved") // constants["BLOCK_SIZE"]
        self._spans = {constants[f"KIND_{kind}"] for kind in SPAN_KINDS}
        self._bucket_max = constants["BUCKET_BLOCKS_MAX"]
        self._passed: list[int] = []

    def __iter__(self) -> Iterator[tuple[Descriptors, list[int]]]:
        """Descriptors, with the positions of the heads among them. A bucket's are all there."""
        for index in range(self._first, 0, READ_MAX):
            small = self._read(index, min(READ_MAX, -index))
            starts = small.layout.column(small.data, "start")
            yield small, [at for at, start in enumerate(starts) if start]

        index, count = 0, READ_PER_HEAD
        while index < self._end:
            descriptors = self._read(index, min(count, self._end - index))
            heads, length = self._heads(descriptors, index)
            yield descriptors, heads
            self._passed += [index + at for at in heads]
            index = index + length if heads else self._recover(index)
            count = min(READ_PER_HEAD * max(len(heads), 1), READ_MAX)

    def _read(self, index: int, count: int) -> Descriptors:
        return Descriptors(self._library, self._base + index * self._size, count)

    def _heads(self, descriptors: Descriptors, index: int) -> tuple[list[int], int]:
        """The heads that follow one another from the first descriptor, and their runs' length."""
        kinds, lengths, count = descriptors.kinds, descriptors.lengths, len(descriptors.kinds)
        heads: list[int] = []
        at = 0
        while at < count and (length := lengths[at]):
            if kinds[at] in self._spans and not self._span_is_whole(descriptors, index, at):
                break
            if at + length > count and length <= self._bucket_max and heads:
                break
            heads.append(at)
            at += length
        return heads, at

    def _span_is_whole(self, descriptors: Descriptors, index: int, at: int) -> bool:
        """A span's two ends look alike, and only its head has the other end after it."""
        kind, length = descriptors.kinds[at], descriptors.lengths[at]
        far = at + length - 1
        if far >= len(descriptors.kinds):
            try:
                descriptors, far = self._read(index + far, 1), 0
            except Unmapped:
                return False
        return descriptors.kinds[far] == kind and descriptors.lengths[far] == length

    def _length(self, index: int) -> int:
        """Of the run whose head this is now, or zero."""
        return self._heads(self._read(index, 1), index)[1]

    def _recover(self, lost: int) -> int:
        """The first head from a place that had none."""
        for _ in range(ATTEMPTS):
            while self._passed and not self._length(self._passed[-1]):
                self._passed.pop()
            index = self._passed[-1] if self._passed else 0
            while index < self._end and (length := self._length(index)):
                if index >= lost:
                    return index
                index += length
            if index >= self._end:
                return index
            if self._library.target.age() is None:
                break
            time.sleep(PAUSE_SECONDS)
        return self._search(lost)

    def _search(self, lost: int) -> int:
        """For a process that stands still in the middle of a change, as it may in a core dump."""
        for index in range(lost + 1, self._end, READ_MAX):
            if index - lost > SEARCH_MAX:
                title = self._library.target.title
                raise Error(f"{title} was caught in the middle of a change; try another time")
            lengths = self._read(index, min(READ_MAX, self._end - index)).lengths
            for at, length in enumerate(lengths):
                if length and self._length(index + at):
                    return index + at
        return self._end
