"""Symbols, linking, privileges, processors and tools."""

import os
import re
import shutil
import signal

import pytest
from dropin.binaries import DROPIN
from harness import LIBRARY, LOADER, MACHINE, need, run, statistics
from support.cases import GLIBC, LINK_CLING, SHARED, SITE, Binary, Program, figures

OWN_MALLOC = Program(__file__, "own_malloc.cpp")
PLUGIN = Binary(__file__, "plugin.c", flags=SHARED)
LINKED_PLUGIN = Binary(__file__, "plugin.c", flags=[*SHARED, *LINK_CLING])
NEW_PLUGIN = Binary(__file__, "new_plugin.cpp", flags=SHARED)
LINKED = Program(__file__, "lifecycle.c", flags=LINK_CLING)
NOBODY = 65534

each_crossing = pytest.mark.parametrize(
    "case", ["free_what_a_deepbind_plugin_allocated", "let_a_deepbind_plugin_free"]
)


@pytest.mark.parametrize("case", OWN_MALLOC.cases("own_malloc.cpp"))
def test_an_executable_with_its_own_malloc_keeps_it(heap, case):
    heap.check(OWN_MALLOC, case)


def test_aligned_new_finds_the_one_aligned_function_that_the_program_defines(cling):
    flags = ("-DWITHOUT_ALIGNED_ALLOC", "-DWITHOUT_POSIX_MEMALIGN")
    programs = [Program(__file__, "own_malloc.cpp", flags=[flag]) for flag in flags]
    # Which of the two libstdc++ calls depends on its version.
    assert sum(GLIBC.run(p, "use_new_and_delete").returncode == 0 for p in programs) == 1
    for program in programs:
        cling.check(program, "use_new_and_delete")


@pytest.mark.parametrize(("replaced", "forms"), [("SINGLE", 6), ("ARRAY", 3), ("ALIGNED", 6)])
def test_the_other_operators_forward_to_the_programs_own(heap, replaced, forms):
    flags = [f"-DREPLACE_{replaced}", "-Wno-sized-deallocation"]
    result = heap.check(Program(__file__, "own_operators.cpp", flags=flags), "use_every_form")
    assert result == {"news": forms, "deletes": forms}


def test_nothrow_new_leaves_the_loader_alone_where_the_program_has_its_own_new(heap):
    flags = ["-DREPLACE_SINGLE", "-Wno-sized-deallocation"]
    program = Program(__file__, "own_operators.cpp", flags=flags)
    plugin = Binary(__file__, "joining_plugin.cpp", flags=SHARED)
    heap.check(program, "use_nothrow_new_beside_the_loader", plugin)


def test_a_failed_new_in_a_plugin_of_a_c_host_runs_the_handler_and_throws(heap):
    heap.check(DROPIN, "fail_new_in_a_plugin", NEW_PLUGIN)


@each_crossing
def test_pointers_cross_to_and_from_a_deepbind_plugin(heap, case):
    heap.check(DROPIN, case, PLUGIN)


def test_functions_from_libcs_own_handle_use_the_same_heap(heap):
    heap.check(DROPIN, "allocate_through_libcs_handle")


def test_without_rebinding_a_pointer_from_a_deepbind_plugin_aborts_naming_the_cause(cling):
    result = cling.run(DROPIN, "free_what_a_deepbind_plugin_allocated", PLUGIN, options="rebind=0")
    assert result.returncode == -signal.SIGABRT
    assert re.fullmatch(r"cling: free of foreign pointer .*RTLD_DEEPBIND.*\n", result.stderr)


@each_crossing
def test_without_rebinding_a_deepbind_plugin_works_once_it_is_linked_with_the_library(cling, case):
    cling.check(DROPIN, case, LINKED_PLUGIN, options="rebind=0")


def test_a_plugin_may_bring_the_library_into_a_host_on_glibc_and_be_unloaded(cling):
    case = "unload_a_plugin_then_end_the_thread_and_fork"
    result = cling.run(DROPIN, case, LINKED_PLUGIN, preload=None, options="stats=1")
    assert result.returncode == 0
    assert statistics(result.stderr)["requests"] == 1000


@pytest.mark.parametrize("linker", ["bfd", "gold"])
@pytest.mark.parametrize("order", ["first", "last"])
def test_the_documented_flags_survive_as_needed_where_only_a_library_allocates(linker, order):
    need(f"ld.{linker}")
    kept = ["-Wl,--push-state,--no-as-needed", *LINK_CLING, "-Wl,--pop-state"]
    libraries = [*kept, PLUGIN] if order == "first" else [PLUGIN, *kept]
    flags = [f"-fuse-ld={linker}", "-Wl,--as-needed", *libraries]
    program = Binary(__file__, "only_library_allocates.c", flags=flags)
    result = GLIBC.run(program, options="stats=1")
    assert result.returncode == 0
    assert statistics(result.stderr)["requests"] >= 1000


def test_a_bare_lcling_is_dropped_by_as_needed_as_the_manual_warns():
    flags = ["-fuse-ld=bfd", "-Wl,--as-needed", PLUGIN, *LINK_CLING]
    GLIBC.check(Binary(__file__, "only_library_allocates.c", flags=flags), options="stats=1")


def test_the_loader_may_be_run_as_a_program(cling):
    loader = [LOADER, "--preload", LIBRARY]
    assert cling.check(*loader, DROPIN, "allocate_a_little", preload=None)["served_by_cling"]


def test_a_setgid_program_ignores_the_environments_options(tmp_path):
    groups = [NOBODY] if os.geteuid() == 0 else [g for g in os.getgroups() if g != os.getegid()]
    if not groups:
        pytest.skip("making a setgid program takes root or a second group")
    program, log = tmp_path / "program", tmp_path / "log"
    shutil.copy(LINKED.path, program)
    options = f"stats=1:log_path={log}:audit_path={tmp_path}/audit:no_such_option=1"
    GLIBC.run(program, "allocate_a_little", options=options)
    assert statistics(log.read_text())["requests"] > 0
    for written in set(tmp_path.iterdir()) - {program}:
        written.unlink()

    os.chown(program, -1, groups[0])
    program.chmod(0o2710)
    rules = {"CLING_RULES": "a line that would get a message"}
    result = GLIBC.run(program, "allocate_a_little", options=f"{options}:rules=absent", env=rules)
    if not figures(result)["secure"]:
        pytest.skip("setgid has no effect here (nosuid or no_new_privs)")
    assert figures(result)["served_by_cling"]
    assert (result.returncode, result.stderr, list(tmp_path.iterdir())) == (0, "", [program])


def test_the_code_has_only_baseline_instructions():
    code = run([need("objdump"), "-d", "--no-show-raw-insn", LIBRARY], preload=None).stdout
    used = set(re.findall(r"^ +[0-9a-f]+:\t(?:lock |rep\w* )?(\w+)", code, re.MULTILINE))
    # tzcnt is absent from this list: compilers emit it where an older processor's bsf will do.
    later = r"v\w+|popcnt|lzcnt|andn|bls[ir]|blsmsk|bextr|bzhi|pdep|pext|(sh[lr]|sar|ror|mul)x"
    later += r"|movbe|crc32\w*|cmpxchg16b|pshufb|ptest|palignr|p?blend\w+|pmulld|p(ins|ext)r[bdq]"
    later += r"|pcmp(eq|gt)q|pmov[sz]x\w+|pm(in|ax)(u[dw]|s[bd])|movddup|round[ps][sd]"
    assert "mov" in used
    assert [name for name in used if re.fullmatch(later, name)] == []


def test_it_runs_on_an_emulated_first_generation_processor():
    first = {"x86_64": "qemu64,-sse3,-cx16,-lahf-lm", "aarch64": "cortex-a53"}[MACHINE]
    qemu = [need(f"qemu-{MACHINE}"), "-cpu", first]
    result = GLIBC.check(*qemu, "-E", f"LD_PRELOAD={LIBRARY}", DROPIN, "allocate_a_little")
    assert result["served_by_cling"]


def test_it_serves_a_program_under_valgrind(cling):
    result = cling.check(need("valgrind"), "-q", "--tool=none", DROPIN, "allocate_a_little")
    assert result["served_by_cling"]


@pytest.mark.parametrize("malloc", ["valgrinds", "ours"])
def test_memcheck_finds_no_fault_in_it(malloc):
    choice = ["--soname-synonyms=somalloc=nouserintercepts"] if malloc == "ours" else []
    SITE.check(need("valgrind"), "-q", "--error-exitcode=9", *choice, DROPIN, "allocate_a_little")


def test_gdb_shows_a_whole_backtrace_from_a_fault():
    script = [f"set environment LD_PRELOAD={LIBRARY}", "set startup-with-shell off", "run", "bt"]
    gdb = [need("gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off"]
    gdb += [word for line in script for word in ("-ex", line)]
    command = [DROPIN, "free_what_a_deepbind_plugin_allocated", PLUGIN]
    result = GLIBC.run(*gdb, "--args", *command, options="rebind=0")
    assert "SIGABRT" in result.stdout
    last_frame = re.findall(r"^#\d+ .*", result.stdout, re.MULTILINE)[-1]
    assert " main (" in last_frame, result.stdout
