"""What the library exports, what it depends on, and include/cling.h."""

import re
from fnmatch import fnmatchcase

import pytest
from harness import EMULATED, INCLUDE, LIBRARY, MACHINE, ROOT, need, need_for_target, run
from support.cases import LINK_CLING, MIB, Program

HEADER = Program(__file__, "header.c", flags=LINK_CLING)

ALIASED = {"malloc", "free", "calloc", "realloc", "memalign", "valloc", "pvalloc", "mallopt"}
ALIASED |= {"mallinfo"}
C_FAMILY = ALIASED | {f"__libc_{name}" for name in ALIASED}
C_FAMILY |= {"reallocarray", "posix_memalign", "aligned_alloc", "malloc_usable_size", "mallinfo2"}
C_FAMILY |= {"free_sized", "free_aligned_sized", "malloc_trim", "malloc_stats", "malloc_info"}
C_FAMILY |= {"cfree", "__libc_reallocarray"}

ALIGNMENTS = ("", "St11align_val_t")
NOTHROW = "RKSt9nothrow_t"
OPERATORS = {
    f"{new}m{alignment}{tag}"
    for new in ("_Znw", "_Zna")
    for alignment in ALIGNMENTS
    for tag in ("", NOTHROW)
} | {
    f"{delete}Pv{size}{alignment}{tag}"
    for delete in ("_Zdl", "_Zda")
    for alignment in ALIGNMENTS
    for size, tag in (("", ""), ("m", ""), ("", NOTHROW))
}

# These keep the fault handler first in line, when there is one.
SIGNAL_SETTERS = {"sigaction", "signal", "__sysv_signal"}
PASSED_ON = SIGNAL_SETTERS | {"mlock", "mlock2", "mprotect", "pkey_mprotect", "popen"}
PASSED_ON |= {"setrlimit", "setrlimit64", "prlimit", "prlimit64", "madvise"}
ALLOCATORS = ["malloc", "calloc", "realloc", "reallocarray", "valloc", "pvalloc"]
ALLOCATORS += ["posix_memalign", "aligned_alloc", "memalign"]
WITH_TOKENS = {
    f"__alloc_token_{name}"
    for name in (*ALLOCATORS, *(name for name in OPERATORS if name.startswith("_Zn")))
}


def output(tool, *arguments):
    result = run([need(tool), *arguments], preload=None)
    assert result.returncode == 0, result.stderr
    return result.stdout


def symbols(library, which="--defined-only"):
    return {line.split()[-1] for line in output("nm", "-D", which, library).splitlines()}


def system_library(name):
    path = output(
        f"{MACHINE}-linux-gnu-gcc" if EMULATED else "gcc", f"-print-file-name={name}"
    ).strip()
    return {symbol.split("@")[0] for symbol in symbols(path)}


def test_the_exports_are_the_malloc_family_the_operators_and_our_own_names():
    foreign = {name for name in symbols(LIBRARY) if not re.match("(__)?cling_", name)}
    assert foreign == C_FAMILY | OPERATORS | WITH_TOKENS | PASSED_ON


def test_the_exports_are_exactly_those_of_the_version_script():
    (script,) = (ROOT / "src").rglob("*.map")
    text = re.sub(r"/\*.*?\*/|#[^\n]*", "", script.read_text(), flags=re.DOTALL)
    listed = re.findall(r"([\w*]+);", text.split("global:")[1].split("local:")[0])
    exports = symbols(LIBRARY)
    assert [name for name in exports if not any(fnmatchcase(name, p) for p in listed)] == []
    assert [p for p in listed if not any(fnmatchcase(name, p) for name in exports)] == []


def test_every_function_in_the_header_is_exported():
    declared = set(re.findall(r"^\w.*?\b(cling_\w+)\(", (INCLUDE / "cling.h").read_text(), re.M))
    assert "cling_version" in declared and declared <= symbols(LIBRARY)


def test_no_allocation_function_of_this_systems_libc_is_missing():
    family = r"(__libc_)?((m|c|re|v|pv|aligned_)alloc(array)?|(posix_)?memalign|c?free(_\w*sized)?"
    family += r"|mall(opt|info2?)|malloc_(trim|stats|info|usable_size))"
    theirs = {name for name in system_library("libc.so.6") if re.fullmatch(family, name)}
    assert len(theirs) > 20 and theirs <= symbols(LIBRARY)


def test_no_operator_of_this_systems_libstdcxx_is_missing():
    theirs = {
        name for name in system_library("libstdc++.so.6") if re.match("_Z(n[wa]|d[la])", name)
    }
    assert len(theirs) >= 20 and theirs <= symbols(LIBRARY)


def test_it_has_a_soname_and_does_not_depend_on_libstdcxx():
    assert "[libcling.so.1]" in re.search(".*SONAME.*", output("readelf", "-d", LIBRARY))[0]
    maps = run([need_for_target("perl"), "-pe1", "/proc/self/maps"], env={"LD_BIND_NOW": 1})
    assert (maps.returncode, maps.stderr) == (0, "")
    assert "libcling" in maps.stdout and "c++" not in maps.stdout


def test_it_asks_for_no_executable_stack_and_no_text_relocations():
    elf = output("readelf", "-W", "--segments", "--dynamic", LIBRARY)
    assert re.search(r"GNU_STACK.* RW +0x", elf) and "TEXTREL" not in elf


def test_the_loader_reserves_less_for_it_than_the_kernel_would_align_to_a_huge_page():
    segments = re.findall(r"LOAD .*", output("readelf", "-W", "--segments", LIBRARY))
    _, _, address, _, _, size, *_, alignment = segments[-1].split()
    assert sum(int(number, 16) for number in (address, size, alignment)) < 2 * MIB


@pytest.mark.not_emulated("the emulator chooses the addresses")
def test_it_leaves_the_address_of_libc_as_random_as_it_was():
    def offsets(preload):
        maps = (run([need("cat"), "/proc/self/maps"], preload=preload).stdout for _ in range(60))
        starts = (re.search(r"^(\w+)-.*/libc\.so", text, re.MULTILINE)[1] for text in maps)
        return {int(start, 16) % (2 * MIB) for start in starts}

    assert 2 * len(offsets(LIBRARY)) >= len(offsets(None))


NEEDS_REUSE = {"one_explicit_site_reuses_its_memory": pytest.mark.needs_reuse("it looks for reuse")}


@pytest.mark.parametrize("case", HEADER.cases("header.c", **NEEDS_REUSE))
def test_header(cling, case):
    cling.check(HEADER, case, preload=None)


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++ -std=c++11"])
def test_the_header_stands_alone_in_strict_c_and_cxx(compiler):
    tool, *flags = compiler.split()
    flags += ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only", f"-I{INCLUDE}", "-"]
    source = "#include <cling.h>\nvoid *f(void) { return cling_malloc_at(1, CLING_SITE); }\n"
    result = run([need(tool), *flags], input=source, preload=None)
    assert (result.returncode, result.stderr) == (0, "")
