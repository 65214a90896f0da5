"""The little of elfutils' libdw that is needed to go from a name or a line to addresses."""

import ctypes
import os
import weakref
from collections.abc import Iterator
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_ssize_t, c_uint64, c_void_p
from functools import cache
from pathlib import Path

from ..errors import Error, file_error

LEXICAL_BLOCK, INLINED_SUBROUTINE = 0x0B, 0x1D
ABSTRACT_ORIGIN, SPECIFICATION, CALL_FILE, CALL_LINE = 0x31, 0x47, 0x58, 0x59
COMP_DIR, LINKAGE_NAME, MIPS_LINKAGE_NAME = 0x1B, 0x6E, 0x2007
COMPILE_UNIT, SKELETON_UNIT = 1, 4

Attribute = c_uint64 * 3  # a Dwarf_Attribute, which only libdw looks into
Visitor = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)
RESULTS = {
    c_void_p: "begin attr attr_integrate formref_die onesrcline",
    c_char_p: "diename filesrc formstring linesrc",
    c_ssize_t: "getfuncs ranges",
}


@cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL("libdw.so.1")
    except OSError:
        raise Error("debug information is read with libdw; install libdw1 (elfutils)") from None
    for result, names in RESULTS.items():
        for name in names.split():
            getattr(library, f"dwarf_{name}").restype = result
    return library


class Entry(ctypes.Structure):
    """A Dwarf_Die: a unit, a function, or anything else that debug information describes."""

    _fields_ = (("position", c_void_p), ("private", c_void_p * 3))

    @property
    def name(self) -> bytes:
        return _library().dwarf_diename(byref(self)) or b""

    def string(self, attribute: int) -> bytes:
        """Its own, or else that of its origin."""
        dw, found = _library(), Attribute()
        has = dw.dwarf_attr_integrate(byref(self), attribute, found)
        return has and dw.dwarf_formstring(found) or b""

    def number(self, attribute: int) -> int | None:
        dw, found, value = _library(), Attribute(), c_uint64()
        has = dw.dwarf_attr(byref(self), attribute, found)
        return value.value if has and dw.dwarf_formudata(found, byref(value)) == 0 else None

    def origin(self) -> "Entry | None":
        """The entry that this one is a copy or the definition of."""
        dw, found, origin = _library(), Attribute(), Entry()
        has = any(dw.dwarf_attr(byref(self), a, found) for a in (ABSTRACT_ORIGIN, SPECIFICATION))
        return origin if has and dw.dwarf_formref_die(found, byref(origin)) else None

    def scopes(self) -> list["Entry"]:
        """Itself and the entries around it, inside out and without the unit."""
        scopes = POINTER(Entry)()
        count = _library().dwarf_getscopes_die(byref(self), byref(scopes))
        result = [Entry.from_buffer_copy(scopes[index]) for index in range(count - 1)]
        ctypes.CDLL(None).free(scopes)
        return result

    def ranges(self) -> Iterator[tuple[int, int]]:
        base, start, end, at = c_uint64(), c_uint64(), c_uint64(), 0
        results = byref(base), byref(start), byref(end)
        while (at := _library().dwarf_ranges(byref(self), c_ssize_t(at), *results)) > 0:
            yield start.value, end.value

    def inlined(self) -> Iterator["Entry"]:
        """Of a function: the copies of others in it, however deep."""
        dw, pending = _library(), [self]
        while pending:
            child = Entry()
            pointer = byref(child)
            has_ended = dw.dwarf_child(byref(pending.pop()), pointer)
            while not has_ended:
                if (tag := dw.dwarf_tag(pointer)) in (LEXICAL_BLOCK, INLINED_SUBROUTINE):
                    pending.append(Entry.from_buffer_copy(child))
                    if tag == INLINED_SUBROUTINE:
                        yield pending[-1]
                has_ended = dw.dwarf_siblingof(pointer, pointer)

    def functions(self) -> list["Entry"]:
        """Of a unit: the functions that it defines, with or without code of their own."""
        found = []

        def visit(address: int, _: None) -> int:
            found.append(Entry.from_buffer_copy(Entry.from_address(address)))
            return 0

        if _library().dwarf_getfuncs(byref(self), Visitor(visit), None, c_ssize_t(0)):
            raise ValueError("a damaged unit")
        return found

    def files(self) -> list[bytes]:
        """Of a unit: its source files, by number."""
        dw, files, count = _library(), c_void_p(), c_size_t()
        dw.dwarf_getsrcfiles(byref(self), byref(files), byref(count))
        return [dw.dwarf_filesrc(files, c_size_t(n), None, None) for n in range(count.value)]

    def _table(self) -> tuple[c_void_p, int]:
        rows, count = c_void_p(), c_size_t()
        _library().dwarf_getsrclines(byref(self), byref(rows), byref(count))
        return rows, count.value

    def rows(self) -> Iterator[tuple[int, int]]:
        """Of a unit: the line and the index of each row of its line table, but for the last."""
        dw, (rows, count), line = _library(), self._table(), c_int()
        for index in range(count - 1):
            dw.dwarf_lineno(c_void_p(dw.dwarf_onesrcline(rows, c_size_t(index))), byref(line))
            yield line.value, index

    def row(self, index: int) -> tuple[bytes, int, int]:
        """Of a unit: a row's file, and the start and end of its code."""
        dw, rows = _library(), self._table()[0]
        row, following = (c_void_p(dw.dwarf_onesrcline(rows, c_size_t(index + n))) for n in (0, 1))
        is_end, start, end = c_bool(), c_uint64(), c_uint64()
        dw.dwarf_lineendsequence(row, byref(is_end))
        dw.dwarf_lineaddr(row, byref(start))
        dw.dwarf_lineaddr(row if is_end else following, byref(end))
        return dw.dwarf_linesrc(row, None, None) or b"", start.value, end.value


class Dwarf:
    """The debug information in one file. Its entries are good for as long as it lives."""

    def __init__(self, path: Path, supplement: "Dwarf | None" = None) -> None:
        dw = _library()
        try:
            descriptor = os.open(path, os.O_RDONLY)
        except OSError as cause:
            raise file_error(path, cause) from None
        self._handle, self._supplement = c_void_p(dw.dwarf_begin(descriptor, 0)), supplement
        os.close(descriptor)  # libdw has mapped the file
        if not self._handle:
            raise ValueError("no debug information that libdw can read")
        weakref.finalize(self, dw.dwarf_end, self._handle).atexit = False
        if supplement:
            dw.dwarf_setalt(self._handle, supplement._handle)

    def units(self) -> Iterator[tuple[Entry, Entry]]:
        """Each unit with code, twice: where its lines are, and where its functions are. The two
        differ under -gsplit-dwarf."""
        dw, at, kind = _library(), c_void_p(), ctypes.c_uint8()
        while True:
            unit, split = Entry(), Entry()
            results = byref(at), None, byref(kind), byref(unit), byref(split)
            if status := dw.dwarf_get_units(self._handle, at, *results):
                if status < 0:
                    raise ValueError("a damaged unit")
                return
            if kind.value in (COMPILE_UNIT, SKELETON_UNIT):
                yield unit, split if split.position else unit
