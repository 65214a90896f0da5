"""Short names for C++ functions, and which code is the standard library's."""

import os
import re

from ..symbols import Location

STRING = re.compile(r"std::basic_string<char, std::char_traits<char>, std::allocator<char> ?>")
INLINE_NAMESPACE = re.compile(r"(?<=std::)(?:__cxx11|__1)::|\[abi:\w+\]")
ANGLE = re.compile(r"\boperator ?(?:<=>|<<=?|>>=?|<=?|>=?|->)|->|[<>]")
SHORT_ARGUMENTS = 24

STANDARD_MODULE = re.compile(
    r"(?:lib(?:c|m|pthread|gcc_s|stdc\+\+|c\+\+(?:abi)?|cling)|ld-linux[\w-]*)\.so"
)
STANDARD_FILE = re.compile(r"/include/c\+\+/|^/usr/include/(?:[\w-]+/)?bits/|^/rustc/")
STANDARD_FUNCTION = re.compile(r"(?:std|__gnu_cxx|__cxxabiv1)::|_start$")


def _without_arguments(name: str, longest: int) -> str:
    """The name, with ... for each outermost list of template arguments that is longer."""
    parts, depth, start = [], 0, 0
    for angle in ANGLE.finditer(name):
        depth += {"<": 1, ">": -1}.get(angle[0], 0)
        if depth < 0:
            return name
        if (angle[0], depth) == ("<", 1):
            parts.append(name[start : angle.end()])
            start = angle.end()
        elif (angle[0], depth) == (">", 0):
            arguments = name[start : angle.start()].rstrip()
            parts.append(arguments if len(arguments) <= longest else "...")
            start = angle.start()
    return "".join(parts) + name[start:]


def shorten(function: str) -> str:
    plain = STRING.sub("std::string", INLINE_NAMESPACE.sub("", function))
    return _without_arguments(plain, SHORT_ARGUMENTS)


def is_standard(module: str, location: Location | None) -> bool:
    """Whether code belongs to the C or C++ library, wherever it was instantiated."""
    if STANDARD_MODULE.match(os.path.basename(module)):
        return True
    if location and location.file:
        return bool(STANDARD_FILE.search(location.file))
    if not location or not location.function:
        return False
    # A template's name has its return type in front.
    head = _without_arguments(location.function, 0).partition("(")[0].partition("::operator")[0]
    return bool(STANDARD_FUNCTION.match(head.rpartition(" ")[2] + "::" * ("::" in head)))
