"""usage: many_types.py TEXT. Goes through a text with as many kinds of object as it can."""

import array
import asyncio
import collections
import contextlib
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import hashlib
import io
import itertools
import json
import locale
import operator
import os
import pathlib
import pickle
import re
import struct
import sys
import time
import types
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, NamedTuple

Words = list[str]


class Word:
    def __init__(self, text: str) -> None:
        self.text = text

    def size(self) -> int:
        return len(self.text)


class Name(Word):
    def size(self) -> int:
        return super().size() + 1


@dataclasses.dataclass(slots=True)
class Span:
    start: int
    end: int


@dataclasses.dataclass(slots=True)
class Link:
    source: str
    target: str


class Pair(NamedTuple):
    left: str
    right: str


class Count(NamedTuple):
    word: str
    times: int


class Length(enum.Enum):
    EVEN = 0
    ODD = 1


def subclasses(base: type) -> list[type]:
    return [type(f"{kind}_{base.__name__}", (base,), {}) for kind in ("first", "second")]


BASES: list[type] = [str, bytes, int, float, tuple, list, dict, set, frozenset, bytearray]
SUBCLASSES = [kind for base in BASES for kind in subclasses(base)]


def classes(words: Words) -> Any:
    objects = [(Name if len(word) % 3 else Word)(word) for word in words]
    spans = [Span(i, i + word.size()) for i, word in enumerate(objects)]
    total = sum(span.end for span in spans)
    del spans
    links = [Link(*pair) for pair in itertools.pairwise(words)]
    references = [weakref.ref(objects[0]), weakref.proxy(objects[-1])]
    copies = pickle.loads(pickle.dumps(objects[:4]))
    return total, len(links), len(references), len(copies), [bool(kind()) for kind in SUBCLASSES]


def records(words: Words) -> Any:
    pairs = repr([Pair(*pair) for pair in itertools.pairwise(words)])
    counts = repr([Count(*item) for item in collections.Counter(words).most_common(5)])
    space = types.SimpleNamespace(length=Length(len(words) % 2), when=time.gmtime(len(words)))
    return pairs, counts, repr(space), len(os.stat(".")), len(os.times())


def views(words: Words) -> Any:
    results = []
    for kind in (dict, collections.OrderedDict, collections.Counter):
        table = kind(dict(zip(words, itertools.count(), strict=False)))
        for view in (table.keys, table.values, table.items):
            results += [len(list(view())), next(reversed(view()))]
        results.append(len(types.MappingProxyType(table)))
    return results


def iterators(words: Words) -> Any:
    text = words[0]
    containers: list[Any] = [words, tuple(words), set(words), frozenset(words), text, text + "é"]
    containers += [text.encode(), bytearray(3), range(3), range(1 << 70, (1 << 70) + 2)]
    containers += [collections.deque(words), array.array("i", [1]), memoryview(b"ab")]
    makers: list[Callable[[Any], Any]] = [iter, enumerate, zip, itertools.chain, itertools.groupby]
    makers += [functools.partial(map, id), functools.partial(filter, None)]
    steps = (next(make(container), None) is None for container in containers for make in makers)
    return sum(steps), list(reversed(words)), list(reversed(text)), list(itertools.tee(words)[1])


def functions(words: Words) -> Any:
    def lengths() -> Iterator[int]:
        yield from map(len, words)

    @contextlib.contextmanager
    def report() -> Iterator[io.StringIO]:
        yield io.StringIO()

    with report() as text, io.BytesIO() as data:
        methods: list[Any] = [text.write, words.index, Word("a").size, words.__len__, dict.fromkeys]
        data.write(struct.pack("I", sum(lengths())))
        text.write(max(words, key=functools.cmp_to_key(locale.strcoll)))
        return len(methods), text.getvalue(), data.getvalue(), operator.itemgetter(0)(words)


def errors(words: Words) -> Any:
    attempts: list[Callable[[str], Any]] = [int, operator.itemgetter(99), Length, json.loads]
    attempts += [operator.attrgetter("size"), os.environ.__getitem__, decimal.Decimal]
    names = []
    for attempt in attempts:
        try:
            attempt(words[0])
        except Exception as error:
            names.append(type(error).__name__)
    return names


def values(words: Words) -> Any:
    size = len(words)
    day = datetime.date(2000, 1, 1) + datetime.timedelta(size)
    moment = datetime.datetime.combine(day, datetime.time(size % 24), datetime.timezone.utc)
    numbers = [decimal.Decimal(size) / 7, fractions.Fraction(size, 7), complex(size, 1), size / 7]
    matches = [match.span() for match in re.finditer("[aeiou]+", " ".join(words))]
    digests = [hashlib.new(name, words[0].encode()).hexdigest() for name in ("md5", "sha256")]
    return repr([moment, numbers]), matches, digests, str(pathlib.PurePath(*words[:3]).parent)


async def tasks(words: Words) -> Any:
    async def each() -> AsyncIterator[str]:
        for word in words:
            yield word

    async def measure(word: str) -> int:
        await asyncio.sleep(0)
        return len(word)

    return [word async for word in each()], await asyncio.gather(*map(measure, words[:3]))


async def main(lines: list[Words]) -> None:
    digest = hashlib.md5()
    for words in lines:
        for step in (classes, records, views, iterators, functions, errors, values):
            digest.update(repr(step(words)).encode())
        digest.update(repr(await tasks(words)).encode())
    print(digest.hexdigest())


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        asyncio.run(main([line.split() for line in file if line.strip()]))
