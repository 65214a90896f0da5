"""The program and the libraries of a target, as its own memory describes them. Their files may be
gone, or lie in another mount namespace."""

import bisect
import contextlib
from typing import NamedTuple

from .. import elf
from .target import PAGE, Mapping, Target, Unmapped


class Module(NamedTuple):
    mapping: Mapping  # its first
    bias: int
    data: int  # where its last segment starts
    end: int
    notes: list[elf.Note]  # with their addresses in the target

    @property
    def build_id(self) -> str:
        return elf.build_id_among(self.notes)


def mapping_at(mappings: list[Mapping], address: int) -> Mapping | None:
    index = bisect.bisect_right(mappings, address, key=lambda mapping: mapping.start)
    return mappings[index - 1] if index and address < mappings[index - 1].end else None


def _module(target: Target, first: Mapping, mappings: list[Mapping]) -> Module | None:
    segments = elf.segments_of_image(target.read(first.start, PAGE))
    loads = [segment for segment in segments if segment.kind == elf.PT_LOAD and segment.size]
    if not loads:
        return None
    bias = first.start - (loads[0].address - loads[0].offset)
    last = mapping_at(mappings, bias + loads[-1].address)
    if not last or last.path != first.path or (last == first and len(loads) > 1):
        return None  # The program has mapped the file as data.
    notes: list[elf.Note] = []
    for segment in segments:
        if segment.kind == elf.PT_NOTE and segment.size <= first.end - first.start:
            with contextlib.suppress(Unmapped):
                data = target.read(bias + segment.address, segment.size)
                notes += elf.notes_in(data, bias + segment.address, segment.alignment)
    data_start = bias + loads[-1].address
    return Module(first, bias, data_start, data_start + loads[-1].memory_size, notes)


def modules_of(target: Target) -> list[Module]:
    mappings = target.mappings()
    with_code = {mapping.path for mapping in mappings if mapping.may_be_code}
    found: list[Module] = []
    for mapping in mappings:
        is_inside = bool(found) and mapping.start < found[-1].end
        if mapping.offset == 0 and mapping.path in with_code and not is_inside:
            with contextlib.suppress(Unmapped):
                found += filter(None, [_module(target, mapping, mappings)])
    return found
