"""What can be read from the name of a function or a variable."""

import re

TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)(?<!operator)<[^<>]*>")
# What a compiler appends to the name of a copy or a part of a function.
CLONE_SUFFIX = re.compile(r"( \[clone [^]]*\]|\.(constprop|isra|part|cold|lto_priv|llvm)[.\d]*)+$")


def words_of(name: str) -> set[str]:
    """The words of a name, without its template arguments and parameters."""
    name = re.split(r"[<(]", name.replace("(anonymous namespace)", ""))[0]
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def without_templates(name: str) -> str:
    while (shorter := TEMPLATE_ARGUMENTS.sub("", name)) != name:
        name = shorter
    return name


def without_clone_suffix(name: str) -> str:
    return CLONE_SUFFIX.sub("", name)
