"""Builds and runs the programs in programs/, and says what is expected of each shape."""

from functools import cache
from pathlib import Path

from harness import BUILD, LANDING_PADS, LIBRARY, compile_program, run

PROGRAMS = Path(__file__).parent / "programs"

COMPILERS = {"gcc": ("gcc", "g++"), "clang": ("clang-19", "clang++-19")}
STYLES = {
    "O0": ["-O0"],
    "O2": ["-O2", "-fomit-frame-pointer"],
    "framepointers": ["-O2", "-fno-omit-frame-pointer", "-DFRAME_POINTERS"],
    "stripped": ["-Os", "-s", "-fomit-frame-pointer", "-fstack-protector-all", "-fno-plt"],
}
STYLES["stripped"] += [LANDING_PADS]
BUILDS = [f"{cc}-{style}" for cc in COMPILERS for style in ("O0", "O2", "framepointers")]
BUILDS += ["gcc-stripped"]
LINK_LIBRARY = [f"-L{BUILD}", "-lcling", f"-Wl,-rpath,{BUILD}"]

C_FILES = [f"shapes_{name}.c" for name in ("returning", "frames", "indirect", "resizing", "libc")]
CXX_FILES = ["shapes_new.cpp", "shapes_classes.cpp"]

ORDERS = ["alternating", "batches", "latecomer", "shuffled", "racing", "successive"]
SMALL, MEDIUM, LARGE = 48, 3000, 40000
EVERY_CASE = [f"{order}:{size}" for order in ORDERS for size in (SMALL, MEDIUM, LARGE)]
# Every order and every size, but not every pair.
SOME_CASES = [f"{order}:{SMALL}" for order in ("alternating", "latecomer", "racing")]
SOME_CASES += [f"shuffled:{MEDIUM}", f"batches:{LARGE}", f"successive:{LARGE}"]

NEW_FORMS = ["new_object", "new_array", "new_nothrow", "new_aligned"]
CXX_SHAPES = [*NEW_FORMS, "std_allocator", "virtual_allocator", "class_operator_new", "try_block"]
CXX_SHAPES += ["unique_ptr", "member_buffer"]


def build(name, sources, flags=(), cxx=False):
    """Compiles files of programs/ in the way that one of BUILDS names."""
    compiler, style = name.split("-")
    sources = [PROGRAMS / source for source in sources]
    flags = [*STYLES[style], *(["-std=c++17"] if cxx else []), *flags]
    return compile_program(sources, cc=COMPILERS[compiler][cxx], flags=flags)


@cache
def driver(*sources):
    """Object files that the builds share. Their paths change with their contents."""
    return [compile_program(PROGRAMS / name, flags=["-c"], name=f"{name}.o") for name in sources]


@cache
def shape_program(name, kind):
    common = driver("orders.c", "ledger.c")
    if kind == "c":
        return build(name, [*C_FILES, "shape.c"], common)
    common = [*common, *driver("shape.c")]
    if kind == "explicit":
        return build(name, ["shapes_explicit.c"], [*common, *LINK_LIBRARY])
    if kind == "static":
        return build(name, ["shapes_new.cpp"], [*common, "-static-libstdc++"], cxx=True)
    return build(name, CXX_FILES, common, cxx=True)


def counts(command, options="", preload=LIBRARY):
    """Runs a program that prints lines of `LABEL name=number ...`, and returns them by label."""
    result = run(command, options, preload)
    assert (result.returncode, result.stderr) == (0, "")
    return parse_counts(result.stdout)


def parse_counts(output):
    lines = [line.split() for line in output.splitlines()]
    return {
        label: {name: int(value) for name, value in (pair.split("=") for pair in pairs)}
        for label, *pairs in lines
    }


def ledgers(shape, build="gcc-O2", options="", preload=LIBRARY, cases=SOME_CASES, kind=None):
    """Runs a shape, and returns the ledger of each case."""
    program = shape_program(build, kind or ("c++" if shape in CXX_SHAPES else "c"))
    result = counts([program, shape, *cases], options, preload)
    assert list(result) == list(cases)
    return result


def cases_with(count, by_case):
    """The cases in which a count of the ledger is not zero."""
    return [case for case, ledger in by_case.items() if ledger[count]]
