"""Evidence of types: which of the words that a site's objects held are vtable or type pointers.

Most pointers into a module are neither: they lead to a string, a function or a variable. So a tag
counts only if what it leads to has the form of a type.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..symbols import Module, demangle
from .image import WORD, Image, Pointer
from .model import Type
from .names import words_of
from .recording import Address, Entry, Tag

TYPE_WORDS = {"type", "types", "class", "classes", "klass", "vtable", "vtbl", "ops", "methods"}
# How far a descriptor is read, and how far if it has no symbol to say where it ends.
DESCRIPTOR_WORDS, UNNAMED_DESCRIPTOR_WORDS = 16, 4
LARGEST_NUMBER = 1 << 32  # a larger word that is no pointer is taken for text
MOST_BASES = 256
PYTHON_TYPE_WORDS = (1, 3, 5)
TYPE_NAME_PREFIX = "_ZTS"


class Identity(NamedTuple):
    """A C++ class goes by the symbol of its name, which is the same in every module."""

    name: str
    bases: frozenset[str] = frozenset()
    may_be_state: bool = False  # nothing shows that an object keeps it for life


def _class_name(image: Image, type_info: Pointer | None) -> str | None:
    """From a std::type_info, which is a vtable pointer, a name and then the bases."""
    if type_info and type_info.symbol.startswith("_ZTI"):
        return TYPE_NAME_PREFIX + type_info.symbol[4:]
    if not type_info or type_info.target is None or not image.pointer_at(type_info.target):
        return None
    name = image.text_at(image.pointer_at(type_info.target + WORD)).removeprefix("*")
    return TYPE_NAME_PREFIX + name if re.fullmatch(r"[\dNSZ][\w.$]+", name) else None


def _bases(image: Image, type_info: Pointer) -> frozenset[str]:
    found: set[str] = set()
    waiting = [type_info.target]
    while waiting and len(found) < MOST_BASES:
        if (start := waiting.pop()) is None:
            continue
        # A single base follows the name. Several come after flags and a count, each with an offset.
        count = 0 if image.pointer_at(start + 2 * WORD) else image.number_at(start + 20, 4)
        places = [2, *range(3, 3 + 2 * min(count, MOST_BASES), 2)]
        for base in (image.pointer_at(start + place * WORD) for place in places):
            if base and (name := _class_name(image, base)) and name not in found:
                found.add(name)
                waiting.append(base.target)
    return frozenset(found)


def _vtable(image: Image, address: int) -> Identity | None:
    """A vtable pointer leads just past the class's offset in the object and its type_info."""
    type_info = image.pointer_at(address - WORD)
    offset = address - 2 * WORD
    is_whole_object = not (image.pointer_at(offset) or image.number_at(offset))
    if type_info and is_whole_object and (name := _class_name(image, type_info)):
        return Identity(name, _bases(image, type_info))
    variable = image.variable_at(address)
    if variable and variable.name.startswith("_ZTV"):
        return Identity(TYPE_NAME_PREFIX + variable.name[4:], may_be_state=True)
    return None


def _python_type(image: Image, address: int) -> Identity | None:
    """A static PyTypeObject: a count, its own type or none yet, no size, a name, a basic size."""
    counts = (address, address + 2 * WORD, address + 4 * WORD)
    if image.is_constant(address) or any(map(image.pointer_at, counts[1:])):
        return None
    references, items, size = map(image.number_at, counts)
    name = image.text_at(image.pointer_at(address + 3 * WORD))
    return Identity(name) if name and references and not items and 0 <= size < 1 << 16 else None


def _descriptor(image: Image, address: int) -> Identity | None:
    """What C has for a vtable: a table of functions, or a variable that is named for a type."""
    variable = image.variable_at(address)
    is_named = bool(variable and TYPE_WORDS & words_of(variable.name))
    count = UNNAMED_DESCRIPTOR_WORDS
    if variable:
        if variable.address != address and not is_named:
            return None  # a row of some table
        count = min(DESCRIPTOR_WORDS, (variable.address + variable.size - address) // WORD)
    pointers, numbers = [], 0
    for place in range(address, address + count * WORD, WORD):
        if pointer := image.pointer_at(place):
            pointers.append(pointer)
        elif not 0 <= image.number_at(place) < LARGEST_NUMBER and not pointers:
            return None
        else:
            numbers += image.number_at(place) != 0
    has_function = any(map(image.is_function, pointers))
    is_table = has_function and (image.is_constant(address) or bool(variable and not numbers))
    if not (is_table or is_named and pointers):
        return None
    name = f"{image.path.name}+{address:#x}"
    if variable:
        skipped = address - variable.address
        name = f"{variable.name}+{skipped:#x}" if skipped else variable.name
    return Identity(name, may_be_state=True)


class Recognizer:
    def __init__(self, images: Mapping[Module, Image | None]) -> None:
        self._images = images
        self._known: dict[tuple[Address, int], Identity | None] = {}

    def identify(self, tag: Tag) -> Identity | None:
        module, offset = tag.place
        image = self._images[module] if module else None
        if tag.is_on_heap:
            name = image.text_at(Pointer(offset)) if image else tag.name
            return Identity(name or f"the class at {tag.address:#x}")
        key = (tag.place, tag.word)
        if key not in self._known:
            self._known[key] = _identify(image, offset, tag.word) if image else None
        return self._known[key]

    def types(self, entries: Iterable[Entry]) -> list[Type]:
        """Those of one site in several processes, the commonest first."""
        samples: Counter[str] = Counter()
        mixed: set[str] = set()
        for entry in entries:
            found = [(tag, identity) for tag in entry.tags if (identity := self.identify(tag))]
            for tag, identity in found:
                samples[identity.name] += tag.in_use + tag.at_free
            mixed |= _sharing_a_pool(found)
        return [Type(name, count, name in mixed) for name, count in samples.most_common()]


def _identify(image: Image, address: int, word: int) -> Identity | None:
    if identity := _vtable(image, address):
        return identity
    if identity := _python_type(image, address):
        return identity if word in PYTHON_TYPE_WORDS else None  # elsewhere it is an item of a list
    return _descriptor(image, address) if word <= 1 else None


def _sharing_a_pool(found: list[tuple[Tag, Identity]]) -> set[str]:
    """One object is not taken for two types. It has its bases' vtables while it is built and
    destroyed, may be marked as dead before it is freed, and may hold members with types."""
    has_states = any(tag.is_replacement for tag, _ in found)
    pools: dict[tuple[int, bool, str], dict[str, Identity]] = defaultdict(dict)
    for tag, identity in found:
        for moment, count in (("in use", tag.in_use), ("at free", tag.at_free)):
            if count and not (identity.may_be_state and has_states):
                pools[tag.size_class, tag.word == 0, moment][identity.name] = identity
    mixed: set[str] = set()
    for pool in pools.values():
        names = set(pool).difference(*(identity.bases for identity in pool.values()))
        mixed |= names if len(names) > 1 else set()
    return mixed


def make_readable(types: list[Type]) -> None:
    """Demangles their names, all at once."""
    readable = demangle(one.name for one in types)
    for one in types:
        one.name = readable.get(one.name, one.name).removeprefix("typeinfo name for ")
