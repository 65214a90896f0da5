"""The wrapper probe and the unwinder do the host no harm.

Each case reports how often it found its return address rewritten, so a test cannot pass merely
because no probe was planted.
"""

import re

import emulator
import pytest
from harness import EMULATED, LIBRARY, MACHINE, ROOT, SYSTEM, need, run
from support.cases import KIB, SHARED, SITE, Binary, Program, figures

# Binding lazily would put the loader's resolver, with all its saved registers, on the small stacks.
PROBED = Program(
    __file__,
    *("probed.c", "values.c", "exits.c", "frames.c", "generated.c", "host.c"),
    *("registers.S", "bare_frames.S", "leaving_sites.S"),
    flags=["-Wl,-z,now"],
)
UNWINDING = Program(__file__, "unwinding.cpp", "probed.c")
PLUGIN = Binary(__file__, "plugin.cpp", flags=SHARED)

# Frames that the library may decline to probe.
UNUSUAL_FRAMES = (
    "a_realigned_frame_of_varying_size_is_left_intact",
    "a_signal_handler_that_allocates_returns_to_the_kernel",
)


# Each replaces libgcc's unwinder in a program that has it first in its search order.
OTHER_UNWINDERS = {"libunwind": "libunwind.so.8", "llvm": "libunwind.so.1"}
THROWING = [
    "the_function_may_throw",
    "the_function_may_allocate_while_an_exception_passes",
    "an_exception_may_cross_many_frames_of_the_function",
]


def check_probed(heap, *command, **keywords):
    result = heap.check(*command, **keywords)
    if heap.name == "glibc":
        assert result["planted"] == 0
    else:
        assert result["planted"] > 0
    return result


@pytest.mark.parametrize("case", PROBED.cases("values.c"))
def test_returning(heap, case):
    check_probed(heap, PROBED, case)


@pytest.mark.parametrize("case", PROBED.cases("exits.c"))
def test_leaving(heap, case):
    check_probed(heap, PROBED, case)


@pytest.mark.parametrize("case", UNWINDING.cases("unwinding.cpp"))
def test_unwinding(heap, case):
    check_probed(heap, UNWINDING, case)


@pytest.mark.parametrize("case", THROWING)
@pytest.mark.parametrize("unwinder", OTHER_UNWINDERS)
def test_exceptions_pass_a_probe_with_another_unwinder(heap, unwinder, case):
    listing = run([need("ldconfig"), "-p"], preload=None).stdout
    if not EMULATED and f"\t{OTHER_UNWINDERS[unwinder]} " not in listing:
        pytest.skip(f"{OTHER_UNWINDERS[unwinder]} is not installed")
    check_probed(heap, UNWINDING, case, preload=[*heap.preload, OTHER_UNWINDERS[unwinder]])


@pytest.mark.parametrize("case", THROWING)
def test_exceptions_pass_a_probe_with_a_statically_linked_unwinder(case):
    flags = ["-static-libgcc", "-Wl,-Bstatic,-lstdc++,-Bdynamic,--as-needed"]
    check_probed(SITE, Program(__file__, "unwinding.cpp", "probed.c", flags=flags), case)


@pytest.mark.parametrize("case", PROBED.cases("frames.c"))
def test_frames(heap, case):
    if case in UNUSUAL_FRAMES:
        heap.check(PROBED, case)
    else:
        check_probed(heap, PROBED, case)


@pytest.mark.parametrize("case", PROBED.cases("generated.c"))
def test_nothing_is_rewritten_without_unwind_information(heap, case):
    assert heap.check(PROBED, case)["planted"] == 0


def test_probe_0_rewrites_no_return_address(cling):
    assert cling.check(PROBED, "the_function_may_recurse", options="probe=0")["planted"] == 0


def test_new_sites_do_not_deadlock_with_dlopen_and_dlclose(heap):
    check_probed(heap, PROBED, "dlopen_and_dlclose_in_a_loop", PLUGIN)


def test_new_sites_do_not_wait_for_a_thread_inside_dl_iterate_phdr(heap):
    check_probed(heap, PROBED, "allocate_inside_dl_iterate_phdr")


def test_exceptions_of_a_plugin_in_a_c_host_bind_to_libgcc(heap):
    check_probed(heap, PROBED, "load_a_plugin_that_throws", PLUGIN)


def test_the_library_holds_no_descriptor_and_leaves_reused_ones_alone(heap):
    check_probed(heap, PROBED, "close_and_reuse_all_descriptors")


def test_a_new_site_fits_on_the_smallest_thread_stack(heap):
    check_probed(heap, PROBED, "use_the_smallest_thread_stack")


def test_a_new_site_fits_the_documented_budget_on_a_16k_coroutine_stack(heap):
    manual = (ROOT / "docs" / "compatibility.md").read_text()
    budgets = re.search(r"at most (\d+) KiB of the caller's stack, or (\d+) on aarch64", manual)
    budget = int(budgets[2 if MACHINE == "aarch64" else 1]) * KIB
    assert check_probed(heap, PROBED, "use_a_16k_coroutine_stack")["stack_bytes"] <= budget


def test_a_program_with_its_own_use_of_libunwind_sees_through_a_probe(heap):
    if not EMULATED and run([need("pkg-config"), "libunwind"], preload=None).returncode != 0:
        pytest.skip("libunwind-dev is not installed")
    if MACHINE == "aarch64" and emulator.BRANCH_PROTECTION != "none":
        pytest.skip("not with branch protection: libunwind before 1.7 cannot pass a signed frame")
    folder = f"{MACHINE}-linux-gnu"
    flags = [f"-idirafter{SYSTEM}/usr/include/{folder}", f"-L{SYSTEM}/usr/lib/{folder}", "-lunwind"]
    flags += ["-Wl,--allow-shlib-undefined"]
    check_probed(heap, Program(__file__, "own_unwinder.c", "probed.c", flags=flags), "unwind")


@emulator.runs_a_tool
def test_gdb_shows_a_whole_backtrace_through_a_probe():
    script = [f"set environment LD_PRELOAD={LIBRARY}", "set startup-with-shell off"]
    script += ["break stop_here", "run", "backtrace", "continue"]
    gdb = [need("gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off"]
    gdb += [word for line in script for word in ("-ex", line)]
    result = run([*gdb, "--args", PROBED, "stop_inside_a_probed_function"], preload=None)
    frames = re.findall(r"^#\d+ +(?:0x\w+ (?:\[PAC\] )?in )?(\S+)", result.stdout, re.MULTILINE)
    ours = [frame for frame in frames if "cling" not in frame and "probe_stub" not in frame]
    assert ours == ["stop_here", "allocate_then_stop", "stop_inside_a_probed_function", "main"]
    assert "exited normally" in result.stdout, result.stdout + result.stderr


@emulator.runs_a_tool
def test_probed_functions_run_and_throw_under_valgrind():
    valgrind = [need("valgrind"), "-q", "--tool=none"]
    result = SITE.run(*valgrind, UNWINDING, "the_function_may_throw")
    assert (result.returncode, result.stderr) == (0, "")
    assert figures(result)["planted"] > 0
