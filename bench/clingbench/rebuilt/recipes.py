"""How each program is built, how it checks itself, and what it does in the benchmark."""

import dataclasses
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import inputs, programs
from ..command import Command
from ..errors import BenchError, Unavailable
from ..workspace import ENVIRONMENT, Workspace, digest, find_program
from . import sources

# -fcling=context implies link-time optimisation, so it is compared with a build that has that.
VARIANTS = {
    "plain": "",
    "nullify": "-fcling=nullify",
    "lto": "-flto -ffat-lto-objects",  # as the driver does, for an `ar` of any age
    "context": "-fcling=context",
}
MAKE = "make -j$JOBS"


@dataclass(frozen=True)
class Recipe:
    """Shell lines, run in a folder with each package below it and $CC, $CXX and $FLAGS set."""

    packages: Sequence[str]
    tools: Sequence[str]
    build: Sequence[str]
    check: Sequence[str]
    workload: Callable[[Workspace, float, Path], Command]


def run_by(program: Path, command: Command) -> Command:
    return dataclasses.replace(command, argv=[str(program), *command.argv[1:]])


def lua(space: Workspace, scale: float, tree: Path) -> Command:
    return run_by(tree / "lua5.4/src/lua", programs.lua(space, scale))


def sqlite(space: Workspace, scale: float, tree: Path) -> Command:
    return run_by(tree / "sqlite3/sqlite3", programs.sqlite(space, scale))


def xz(space: Workspace, scale: float, tree: Path) -> Command:
    log = space.input(inputs.access_log, 60_000 * scale, ".log")
    return Command([str(tree / "xz/bin/xz"), "-T2", "-3", "--block-size=1MiB", "-c", log])


def googletest(space: Workspace, scale: float, tree: Path) -> Command:
    program = tree / "build/googlemock/gmock-function-mocker_test"
    repeat = f"--gtest_repeat={max(1, round(500 * scale))}"
    # Warnings would name the source file, whose path differs between the builds.
    quiet = ["--gtest_brief=1", "--gtest_print_time=0", "--gmock_verbose=error"]
    return Command([str(program), repeat, *quiet])


SQLITE_TESTS = "main select1 join where trigger1 window1 with1 vtab1 alter btree01 json101 thread1"
GOOGLE_TESTS = "gmock-function-mocker_test gmock-cardinalities_test gmock_ex_test gmock_stress_test"

RECIPES = {
    # Lua's package has no tests, so the interpreter runs those of LPeg, a module that it loads.
    "lua5.4": Recipe(
        packages=["lua5.4", "lua-lpeg"],
        tools=["make"],
        build=[f'{MAKE} -C lua5.4 linux CC="$CC" MYCFLAGS="$FLAGS"'],
        check=[
            "make -C lua5.4 test",
            f'{MAKE} -C lua-lpeg linux CC="$CC" COPT="-O2 $FLAGS" LUADIR=../lua5.4/src',
            "cd lua-lpeg && ../lua5.4/src/lua test.lua",
        ],
        workload=lua,
    ),
    "sqlite3": Recipe(
        packages=["sqlite3"],
        tools=["make", "tclsh"],
        build=[
            "cd sqlite3 && ./configure --disable-shared --disable-readline --enable-fts5"
            ' CFLAGS="-O2 $FLAGS"',
            f"{MAKE} -C sqlite3 sqlite3",
        ],
        check=[
            f"{MAKE} -C sqlite3 testfixture",
            *(f"cd sqlite3 && ./testfixture test/{name}.test" for name in SQLITE_TESTS.split()),
        ],
        workload=sqlite,
    ),
    "xz": Recipe(
        packages=["xz-utils"],
        tools=["make"],
        build=[
            'cd xz-utils && ./configure --prefix="$PWD/../xz" --disable-static --disable-nls'
            ' --disable-doc CFLAGS="-O2 $FLAGS" LDFLAGS="-Wl,-rpath,$PWD/../xz/lib"',
            f"{MAKE} -C xz-utils install",
        ],
        check=[f"{MAKE} -C xz-utils check"],
        workload=xz,
    ),
    "googletest": Recipe(
        packages=["googletest"],
        tools=["cmake", "ninja"],
        build=[
            'cmake -G Ninja -S googletest -B build -Dgmock_build_tests=ON "-DCMAKE_CXX_FLAGS=-O2'
            ' $FLAGS"',
            "ninja -j$JOBS -C build gmock-function-mocker_test",
        ],
        check=[
            f"ninja -j$JOBS -C build {GOOGLE_TESTS}",
            *(f"build/googlemock/{name}" for name in GOOGLE_TESTS.split()),
        ],
        workload=googletest,
    ),
}


def compiler_folder(space: Workspace) -> Path:
    folder = space.build / "src/compiler"
    if not (folder / "cling-plugin.so").exists():
        raise Unavailable("the compiler plugin is not built (it needs llvm-19-dev)")
    return folder


def run_lines(space: Workspace, tree: Path, variant: str, lines: Sequence[str]) -> None:
    compilers = compiler_folder(space)
    environment = ENVIRONMENT | {
        "CC": str(compilers / "cling-cc"),
        "CXX": str(compilers / "cling-c++"),
        "FLAGS": VARIANTS[variant],
        "JOBS": str(len(os.sched_getaffinity(0))),
    }
    for line in lines:
        result = subprocess.run(
            line,
            shell=True,
            cwd=tree,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        if result.returncode != 0:
            ending = result.stdout[-3000:].decode(errors="replace")
            raise BenchError(f"in {tree}, `{line}` failed:\n{ending}")


def build(space: Workspace, name: str, variant: str) -> Path:
    """Builds a program unless that has been done with this plugin, and returns its folder."""
    recipe, compilers = RECIPES[name], compiler_folder(space)
    for tool in recipe.tools:
        find_program(tool)
    made_by = [(compilers / "cling-cc").read_bytes(), repr(recipe.build).encode()]
    if "-fcling" in VARIANTS[variant]:
        made_by.append((compilers / "cling-plugin.so").read_bytes())

    tree = space.folder("rebuilt") / f"{name}-{variant}"
    stamp = tree / f"built-{digest(*made_by)}"
    with sources.locked(Path(f"{tree}.lock")):
        if not stamp.exists():
            shutil.rmtree(tree, ignore_errors=True)
            tree.mkdir()
            for package in recipe.packages:
                sources.unpack(space, package, tree / package)
            run_lines(space, tree, variant, recipe.build)
            stamp.touch()
    return tree


def check(space: Workspace, name: str, variant: str) -> None:
    """Builds a program and runs its own tests. Raises BenchError if one fails."""
    run_lines(space, build(space, name, variant), variant, RECIPES[name].check)
