"""cling-cc and cling-c++ as a build system and a user meet them."""

import shutil

import pytest
from compiler.rebuild import BOTH, CONTEXT, NULLIFY, PLUGIN, PROGRAMS, driver, passes, rebuild
from harness import BUILD, LIBRARY, compile_program, need, run

PROJECT = PROGRAMS / "project"
BUILDS = {
    "make": [["make"]],
    "cmake": [["cmake", "-GNinja", "."], ["ninja"]],
    "meson": [["meson", "setup", "out"], ["ninja", "-Cout"]],
}


def cling_cc(*arguments, **keywords):
    return run([driver(), *arguments], preload=None, **keywords)


@pytest.mark.parametrize("system", BUILDS)
def test_a_build_system_takes_the_drivers_as_its_compilers(system, tmp_path):
    """The project has a static library in C and a program in C++."""
    folder = shutil.copytree(PROJECT, tmp_path / "a project")
    shutil.copy(PROGRAMS / "module.c", folder)
    tools = {"CC": driver(), "CXX": driver("cling-c++"), "CFLAGS": BOTH, "CXXFLAGS": BOTH}
    for tool, *arguments in BUILDS[system]:
        result = run([need(tool), *arguments], preload=None, env=tools, cwd=folder)
        assert result.returncode == 0, result.stdout + result.stderr
    program = folder / ("out/program" if system == "meson" else "program")
    result = passes(program, options="stats=1")
    assert result.stdout == "1\n" and " policy=context\n" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["--version"],
        ["-v"],
        ["-dumpmachine"],
        ["-E", PROGRAMS / "module.c"],
        ["-MM", PROGRAMS / "module.c"],
        ["-fsyntax-only", PROGRAMS / "module.c"],
        ["-x", "c-header", PROGRAMS / "outside.h", "-o", "outside.pch"],
        ["-c", "-x", "assembler", "/dev/null"],
        ["-r", PROGRAMS / "module.c", "-o", "partial.o"],
        ["-c", PROGRAMS / "module.c", "-o", "$(a) 'b' \"c\" *.o"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_command_that_makes_no_program_gets_no_warning(arguments, tmp_path):
    result = cling_cc(BOTH, *arguments, cwd=tmp_path)
    assert result.returncode == 0 and "warning" not in result.stderr, result.stderr
    assert "-o" not in arguments or (tmp_path / arguments[-1]).exists()


def test_a_warning_flag_is_not_taken_for_a_language(tmp_path):
    flags = [NULLIFY, "-Wno-pragma-once-outside-header", "-o", tmp_path / "host"]
    assert cling_cc(*flags, PROGRAMS / "host.c").returncode == 0
    assert passes(tmp_path / "host", module(NULLIFY)).stdout == "1\n"


def test_flags_may_come_in_a_response_file(tmp_path):
    (tmp_path / "flags").write_text(f"{NULLIFY}\n-fno-cling-sites\n-S\n-o -\n")
    result = cling_cc("-Werror", f"@{tmp_path / 'flags'}", PROGRAMS / "module.c")
    assert result.returncode == 0 and "cling_pointer_stored" in result.stdout, result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-fcling=nulify"], "unknown feature 'nulify' in -fcling=nulify (allowed: nullify,"),
        (["-fcling="], "unknown feature ''"),
        (["-static"], "libcling is a shared library, so -static cannot be used"),
    ],
)
def test_a_bad_flag_is_named(arguments, message, tmp_path):
    result = cling_cc(*arguments, PROGRAMS / "host.c", cwd=tmp_path)
    assert result.returncode == 1 and result.stderr.startswith(f"cling-cc: {message}")


@pytest.mark.parametrize(
    ("compiler", "message"),
    [("clang-22", "is Clang 22, but the plugin was built for Clang 19"), ("gcc", "is not Clang")],
)
def test_a_compiler_that_does_not_match_is_named(compiler, message):
    result = cling_cc(NULLIFY, "-E", PROGRAMS / "host.c", env={"CLING_CLANG": need(compiler)})
    assert result.returncode == 1 and message in result.stderr


def test_the_plugin_refuses_another_clang_by_itself():
    driver()
    command = [need("clang-22"), f"-fpass-plugin={PLUGIN}", "-S", "-o-", PROGRAMS / "module.c"]
    result = run(command, preload=None)
    assert result.returncode == 1
    assert "cling: the plugin was built for LLVM 19 and cannot run in LLVM 22" in result.stderr


def module(flag):
    return rebuild("module.c", flag, "-shared", "-fPIC", "-Wl,--gc-sections", "-s", cases=False)


def test_a_rebuilt_library_is_protected_in_a_program_that_is_not_rebuilt():
    library = module(NULLIFY)
    host = compile_program(PROGRAMS / "host.c", flags=["-Wl,--no-as-needed", library])
    assert run([host, library]).stdout == "1\n"


@pytest.mark.parametrize("flag", [NULLIFY, CONTEXT])
@pytest.mark.parametrize("preload", [LIBRARY, None], ids=["cling", "glibc"])
def test_a_rebuilt_library_that_is_loaded_late_still_works(flag, preload):
    result = run([compile_program(PROGRAMS / "host.c"), module(flag)], preload=preload)
    assert (result.returncode, result.stdout, result.stderr) == (0, "0\n", "")


def test_a_library_that_is_loaded_late_is_protected_in_a_rebuilt_program():
    assert passes(rebuild("host.c", NULLIFY, cases=False), module(NULLIFY)).stdout == "1\n"


def test_code_built_for_another_version_of_the_interface_is_refused(tmp_path):
    program = shutil.copy(rebuild("host.c", NULLIFY, cases=False), tmp_path / "host")
    contents = program.read_bytes()
    program.write_bytes(contents.replace(b"Cling\0\0\0\1\0\0\0", b"Cling\0\0\0\7\0\0\0"))
    result = run([program, module(NULLIFY)], preload=None)
    assert result.returncode != 0
    assert "was rebuilt for version 7 of the compiler interface" in result.stderr


def test_an_installed_driver_finds_the_rest_wherever_the_tree_is(tmp_path):
    driver()
    install = [need("meson"), "install", "--no-rebuild", "-C", BUILD, "--destdir", tmp_path / "a b"]
    assert run(install, preload=None).returncode == 0
    (installed,) = (tmp_path / "a b").glob("**/bin/cling-cc")
    link, program = tmp_path / "cc", tmp_path / "host"
    link.symlink_to(installed)
    command = [link, NULLIFY, "-include", "cling.h", PROGRAMS / "host.c", "-o", program]
    result = run(command, preload=None)
    assert result.returncode == 0, result.stderr
    assert f"{tmp_path}/a b/" in run([need("ldd"), program], preload=None).stdout
    assert passes(program, module(NULLIFY)).stdout == "1\n"


@pytest.mark.parametrize("name", ["cling-cc", "cling-c++"])
def test_help_describes_our_flags(name):
    result = run([driver(name), "-O2", "--help"], preload=None)
    assert result.returncode == 0 and result.stdout.startswith(f"usage: {name} ")
    for flag in (NULLIFY, CONTEXT, "-fcling=none", "-fno-cling-sites", "CLING_CLANG"):
        assert flag in result.stdout
    assert "-fsyntax-only" in run([driver(name), "-help"], preload=None).stdout
