"""The Python side of cases.h: build a program of named cases, and run one on a chosen heap."""

import re
from functools import cached_property
from pathlib import Path

import pytest
from harness import BUILD, LIBRARY, SUPPORT, compile_program, run

KIB, MIB, GIB, TIB = (1 << shift for shift in (10, 20, 30, 40))
EXIT_SKIP = 77
SHARED = ["-shared", "-fPIC"]
LINK_CLING = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lcling"]


class Binary:
    """Sources from the programs/ folder beside a test, built when str() first asks for the path."""

    def __init__(self, test_file, *names, flags=()):
        self.sources = [Path(test_file).parent / "programs" / name for name in names]
        self.flags = list(flags)

    def _build(self, support=()):
        is_cxx = any(source.suffix == ".cpp" for source in self.sources)
        flags = [*self.flags, *(["-lstdc++"] if is_cxx else [])]
        # What the linker records about the library depends on its symbols and their versions.
        depends = [LIBRARY] if "-lcling" in flags else []
        return compile_program([*self.sources, *support], cc="gcc", flags=flags, depends=depends)

    @cached_property
    def path(self):
        return self._build()

    def __str__(self):
        return str(self.path)


class Program(Binary):
    """A Binary whose main() is the one in cases.c."""

    @cached_property
    def path(self):
        sources = [SUPPORT / "cases.c", SUPPORT / "sites.S"]
        return self._build([compile_program(sources, flags=["-r", "-fPIC"], name="cases.o")])

    def cases(self, source, **marks):
        """The cases of one source file, as parameters. Keywords give marks to single cases."""
        text = (self.sources[0].parent / source).read_text()
        names = re.findall(r"^CASE\((\w+)\)", text, re.MULTILINE)
        assert names and set(marks) <= set(names)
        return [pytest.param(name, marks=marks.get(name, ())) for name in names]


class Heap:
    """glibc's malloc, or libcling under one policy."""

    def __init__(self, name):
        self.name = name
        self.preload = [] if name == "glibc" else [LIBRARY]

    def options(self, more=""):
        chosen = "" if self.name in ("glibc", "site") else f"policy={self.name}"
        return ":".join(filter(None, [chosen, more]))

    def run(self, *command, options="", **keywords):
        keywords.setdefault("preload", self.preload)
        return run(command, self.options(options), **keywords)

    def check(self, *command, **keywords):
        """Runs a case, which must succeed in silence, and returns the figures it reported."""
        result = self.run(*command, **keywords)
        if result.returncode == EXIT_SKIP:
            pytest.skip(result.stderr)
        assert (result.returncode, result.stderr) == (0, ""), result.stderr
        return figures(result)


def figures(result):
    """What a case printed with report()."""
    return {name: int(value) for name, value in re.findall(r"^(\w+)=(\d+)$", result.stdout, re.M)}


GLIBC = Heap("glibc")
SITE = Heap("site")
