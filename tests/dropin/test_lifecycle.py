"""Start-up, exit and fork."""

import re
import shutil
from pathlib import Path

import pytest
from dropin.binaries import DROPIN
from harness import LIBRARY, need, run, statistics
from support.cases import GLIBC, MIB, SHARED, Binary, Program, figures

EARLY = Binary(__file__, "early.c", flags=[*SHARED, "-Wl,-z,initfirst", "-lstdc++"])
EARLY_HOST = Program(__file__, "early_host.c", flags=[EARLY])
RESOLVER = Binary(__file__, "resolver.c", flags=["-Wl,-z,now"])
INTERPOSER = Binary(__file__, "interposer.c", flags=SHARED)
TLS_PLUGIN = Binary(__file__, "tls_plugin.c", flags=SHARED)

ENTRIES = [*re.findall(r"^    ENTRY\((\w+),", EARLY.sources[0].read_text(), re.MULTILINE), "many"]


@pytest.mark.parametrize("entry", ENTRIES)
def test_any_entry_point_may_be_the_first_call_before_constructors(heap, entry):
    heap.check(EARLY_HOST, "first_call", entry)


def test_options_hold_although_the_first_call_came_before_constructors(cling):
    result = cling.run(EARLY_HOST, "first_call", "many", options="stats=1")
    assert f"policy={cling.name}\n" in result.stderr
    assert statistics(result.stderr)["requests"] >= 999


def test_an_ifunc_resolver_may_allocate(heap):
    heap.check(RESOLVER)


@pytest.mark.parametrize("order", ["before", "after"])
def test_another_preload_may_wrap_mmap_and_open_and_allocate(heap, order):
    other = [INTERPOSER.path]
    preload = other + heap.preload if order == "before" else heap.preload + other
    result = heap.check(DROPIN, "allocate_a_little", preload=preload)
    assert result["served_by_cling"] == (heap.name != "glibc")


@pytest.mark.parametrize("tool", [["fakeroot"], ["faketime", "2001-02-03"]], ids=lambda t: t[0])
def test_it_runs_under_fakeroot_and_faketime(cling, tool):
    assert cling.check(need(tool[0]), *tool[1:], DROPIN, "allocate_a_little")["served_by_cling"]


def test_many_libraries_with_thread_local_storage_can_be_loaded(heap, tmp_path):
    for number in range(100):
        shutil.copy(TLS_PLUGIN.path, tmp_path / f"{number}.so")
    heap.check(DROPIN, "load_many_libraries_with_tls", tmp_path, 100)


def test_its_own_thread_local_storage_is_small_and_initial_exec():
    elf = run([need("readelf"), "-W", "--segments", "--relocs", LIBRARY], preload=None).stdout
    size = int(re.search(r"^ +TLS +(?:\S+ +){4}(\S+)", elf, re.MULTILINE)[1], 16)
    assert size <= 64
    assert not re.search("__tls_get_addr|DTPMOD|TLSDESC", elf)


def test_a_threads_last_destructor_may_allocate(heap):
    # The trap's history grows with each free until it is full, which would pass for a leak.
    result = heap.check(DROPIN, "allocate_in_the_last_destructor", options="history=1000")
    assert result["growth"] < 4 * MIB


def test_the_heap_outlasts_exit_while_threads_allocate(heap):
    assert heap.check(DROPIN, "exit_while_threads_allocate")["flushed"] == 1


def test_allocation_is_no_cancellation_point(heap):
    heap.check(DROPIN, "allocate_while_cancelled")


def test_heap_memory_may_be_protected_and_used_as_a_stack(heap):
    heap.check(DROPIN, "use_heap_memory_as_a_guarded_stack")


def test_fork_beside_allocating_threads_does_not_deadlock(heap):
    heap.check(DROPIN, "fork_beside_allocating_threads")


def test_fork_beside_fflush_and_getline_does_not_deadlock(heap):
    heap.check(DROPIN, "fork_beside_fflush_and_getline")


def test_fork_handlers_may_allocate(heap):
    heap.check(DROPIN, "fork_with_handlers_that_allocate")


def test_fork_handlers_registered_before_the_librarys_own_may_allocate(heap):
    heap.check(EARLY_HOST, "fork_with_early_handlers")


def test_a_signal_handler_of_a_single_threaded_program_may_fork(heap):
    heap.check(DROPIN, "fork_in_a_signal_handler_that_interrupts_malloc", timeout=30)


def test_parent_and_child_have_separate_heaps(heap):
    heap.check(DROPIN, "fork_then_write_on_both_sides")


def test_fork_succeeds_when_the_heap_spans_more_than_ram_and_swap(heap):
    if Path("/proc/sys/vm/overcommit_memory").read_text() == "2\n":
        pytest.skip("strict overcommit allows no such heap")
    heap.check(DROPIN, "fork_with_a_heap_that_spans_more_than_all_memory")


def test_a_real_time_thread_sleeps_on_a_contended_lock(heap):
    heap.check(DROPIN, "contend_with_a_real_time_thread")


@pytest.mark.except_policy("trap", reason="it handles SIGSEGV in order to report")
def test_there_is_no_thread_no_signal_handler_and_no_output(cling):
    case = "inspect_threads_signals_and_limits"
    expected, result = GLIBC.run(DROPIN, case), cling.run(DROPIN, case)
    assert figures(expected)["threads"] == 1
    assert (result.returncode, result.stdout, result.stderr) == (0, expected.stdout, "")
