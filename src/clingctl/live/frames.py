"""Names the calls on sites' paths."""

import bisect
import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import NamedTuple

from .. import symbols
from ..elf import Elf
from ..errors import Error
from ..symbols import Location, Symbolizer
from .library import Library
from .modules import Module
from .target import DELETED, Target


class Frame(NamedTuple):
    address: int  # the return address, in the target
    module: Module | None
    is_unloaded: bool
    locations: list[Location]  # inlined functions first

    @property
    def offset(self) -> int:
        return self.address - (self.module.bias if self.module else 0)

    @property
    def path(self) -> str | None:
        return self.module.mapping.path.removesuffix(DELETED) if self.module else None

    @property
    def place(self) -> str:
        if self.path:
            return f"{PurePath(self.path).name}+{self.offset:#x}"
        return f"{self.address:#x}" + (" in a module since unloaded" if self.is_unloaded else "")


def _file_of(target: Target, module: Module) -> symbols.Module:
    """A file of the same build. By its own name if possible, since debug files may lie near it."""
    name = Path(module.mapping.path.removesuffix(DELETED))
    paths = target.files_of(module.mapping)
    for path in [name, *reversed(paths)] if module.build_id else paths:
        with contextlib.suppress(Error):
            if Elf(path).build_id == module.build_id:
                is_name = os.path.exists(name) and os.path.samefile(path, name)
                return symbols.Module(str(name if is_name else path), module.build_id)
    return symbols.Module(str(name), module.build_id)


def frames_of(
    library: Library, modules: list[Module], calls: Iterable[int], symbolizer: Symbolizer
) -> dict[int, Frame]:
    """The frame for each call, by the address of its record."""
    frames, by_module = {}, defaultdict[int, list[int]](list)
    for call in set(calls):
        address, is_unloaded = library.members("call", call, "address", "unloaded")
        index = bisect.bisect_right(modules, address, key=lambda module: module.mapping.start) - 1
        frames[call] = Frame(address, None, bool(is_unloaded), [])
        if index >= 0 and address < modules[index].end and not is_unloaded:
            by_module[index].append(call)
    for index, its_calls in by_module.items():
        module = modules[index]
        offsets = {call: frames[call].address - module.bias for call in its_calls}
        found = symbolizer.locate_calls(_file_of(library.target, module), offsets.values())
        for call, offset in offsets.items():
            frames[call] = frames[call]._replace(module=module, locations=found.get(offset, []))
    return frames
