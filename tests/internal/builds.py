"""The programs that drive the internal library: meson's build, and instrumented ones."""

import re
from pathlib import Path

import pytest
from harness import BUILD, MACHINE, ROOT, compile_program, need, run, unwinder

HERE = Path(__file__).parent
SOURCE = ROOT / "src"
CLANG = "clang-19"

WRAPPED = ("system_call", "getauxval", "machine_has_shadow_stack", "clock_milliseconds")
LINK_FLAGS = [f"-Wl,--wrap={name}" for name in WRAPPED]


def internal_sources():
    """What meson puts in the internal library, and the rig that drives it."""
    listing = re.compile(r"(?:core|verify)_sources \+?= files\((.*?)\)", re.DOTALL)
    listed = [
        build_file.parent / name
        for build_file in sorted(SOURCE.rglob("meson.build"))
        if build_file.parent.parent.name != "arch" or build_file.parent.name == MACHINE
        for name in re.findall(r"'(.*?\.[cS])'", "".join(listing.findall(build_file.read_text())))
    ]
    return [*listed, SOURCE / unwinder()["source"], *sorted(HERE.glob("rig/*.c"))]


def instrumented(name, sources, sanitizers, link_flags=LINK_FLAGS):
    runtime = run([need(CLANG), "-print-runtime-dir"], preload=None).stdout.strip()
    if not list(Path(runtime).parent.glob("*/libclang_rt.fuzzer*")):
        pytest.skip("Clang's sanitizer runtimes (libclang-rt-19-dev) are not installed")
    flags = ["-O1", "-fno-strict-aliasing", f"-I{SOURCE}", f"-I{HERE / 'rig'}"]
    flags += [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", *link_flags]
    flags += unwinder()["flags"]
    depends = [SOURCE / "os" / "options.def", *sorted(SOURCE.glob("*/*.h"))]
    return compile_program(sources, cc=CLANG, flags=flags, name=name, depends=depends)


def plain_exercise():
    program = BUILD / "tests" / "exercise"
    if not program.exists():
        pytest.skip("the white-box tests are not built: they need cmocka and -Dtests=enabled")
    return program


def start_exercise(kind, options, program=None, **settings):
    words = [f"{name}={value}" for name, value in settings.items()]
    return run([program or plain_exercise(), kind, options, *words], preload=None, timeout=900)


def exercise(kind, options, program=None, **settings):
    """Runs an exercise, which must pass, and returns what it counted."""
    result = start_exercise(kind, options, program, **settings)
    assert result.returncode == 0, f"{' '.join(result.args)}\n{result.stderr}"
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", result.stdout)}
