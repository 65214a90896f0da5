"""Compares a function's name as someone typed it with the names that compilers record."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

# What compilers add for a clone, an ABI tag or a symbol's version, and Rust for uniqueness.
DECORATIONS = re.compile(
    r" ?\[(?:clone |abi:)[^\[\]]*\]|\(anonymous namespace\)::|::h[0-9a-f]{16}\b|@@?[\w.]+$"
)
CLONE_SUFFIX = re.compile(
    r"\.(?:cold|part|constprop|isra|lto_priv|llvm|localalias|specialized|__uniq|__part|\d+)\b.*"
)
TOKEN = re.compile(
    r"operator\b ?(?:\(\)|\[\]|(?:new|delete)\b(?: ?\[\])?|<=>|<<?=?|>>?=?|->\*?|[-+*/%^&|~!=,]+"
    r"|[\w: *&]*)|'lambda\d*'|\$_\d+|::|[\w$~.]+|.",
    re.S,
)
OPENING, CLOSING = "<({[", ">)}]"
LEFT_OUT: tuple[list[str], ...] = ([], ["..."], ["…"])


class Part(NamedTuple):
    """A scope or function. The words in brackets are sorted, as `const` may go on either side."""

    name: str
    template: list[str] | None = None
    parameters: list[str] | None = None


def without_clone(symbol: str) -> str:
    return CLONE_SUFFIX.sub("", symbol.partition("@")[0])


def _groups(text: str) -> Iterable[tuple[str, list[str]]]:
    """Each token outside brackets, and each outermost bracket with the tokens inside it."""
    depth, opening, inside = 0, "", list[str]()
    for token in TOKEN.findall(text):
        depth -= depth > 0 and token in CLOSING
        if depth:
            inside += [] if token == " " else [token]
        elif token in OPENING:
            opening, inside = token, []
        elif opening:
            yield opening, inside
            opening = ""
        else:
            yield token, []
        depth += token in OPENING


@lru_cache(4096)
def split(text: str) -> list[Part]:
    """The parts of a qualified name, without its return type. After a leading :: one is empty."""
    parts, after_blank = [Part("")], False
    for token, inside in _groups(DECORATIONS.sub("", text)):
        last = parts[-1]
        if token == "::":
            parts.append(Part(""))
        elif token == "<":
            parts[-1] = last._replace(template=None if inside in LEFT_OUT else sorted(inside))
        elif token == "(":
            words = sorted(word for word in inside if inside != ["void"])
            parts[-1] = last._replace(parameters=None if inside in LEFT_OUT[1:] else words)
        elif token == "{" or token.startswith(("'lambda", "$_")):
            parts[-1] = Part("{}")
        elif token in ("const", "volatile", "noexcept", " ", "*", "&", "["):
            pass
        elif after_blank and last.name:
            parts = [Part(token)]  # What came before was the return type.
        else:
            parts[-1] = Part(last.name + token)
        after_blank = token in " *&"
    return [part._replace(name=without_clone(part.name.strip())) for part in parts]


def _plain(parts: list[Part]) -> list[str]:
    """Unnamed classes, and the inline namespaces of the C++ libraries, are not always written."""
    names = (part.name.replace(" ", "") for part in parts)
    return [name for name in names if name not in ("{}", "__cxx11", "__1", "_V2")]


def names_match(typed: list[Part], found: list[Part]) -> bool:
    """As in gdb, outer scopes may be left out, unless the name starts with ::."""
    wanted = _plain(typed)
    return ["", *_plain(found)][-len(wanted) :] == wanted


def brackets_match(typed: list[Part], found: list[Part]) -> bool:
    return all(
        one.template in (None, other.template)
        and (one.parameters is None or other.parameters in (None, one.parameters))
        for one, other in zip(reversed(typed), reversed(found), strict=False)
    )


def in_mangled_form(typed: list[Part]) -> str:
    """Text that the mangled name must hold. Operators have codes there, and destructors no name."""
    names = [part.name.lstrip("~") for part in typed if not re.match(r"operator\b|\{|$", part.name)]
    return f"{len(names[-1].encode(errors='replace'))}{names[-1]}" if names else "_Z"
