"""-fcling=nullify: what is invalidated, what is left alone, and what is reported."""

import re
import signal

import pytest
from compiler.rebuild import BOTH, NULLIFY, cases_of, passes, rebuild
from harness import MACHINE, run, statistics
from support.cases import MIB, figures

BUILDS = {"O0": (NULLIFY, "-O0"), "O2": (NULLIFY, "-O2"), "O3+context": (BOTH, "-O3")}
each_build = pytest.mark.parametrize("flags", BUILDS.values(), ids=BUILDS)
INVALIDATED = [(s, c) for s in ("invalidation.c", "invalidation.cpp") for c in cases_of(s)]
INVALID = {"x86_64": 1 << 63, "aarch64": 1 << 63 | 1 << 55}[MACHINE]
THREADED = {"THREADED": 1}


@each_build
@pytest.mark.parametrize(("source", "case"), INVALIDATED)
def test_pointers_are_invalidated(source, case, flags):
    passes(rebuild(source, *flags), case)
    passes(rebuild(source, *flags), case, env=THREADED)


@pytest.mark.parametrize(("source", "case"), INVALIDATED)
def test_without_the_flag_they_are_not(source, case):
    result = run([rebuild(source), case], preload=None)
    assert result.returncode in (1, 77) and "cling:" not in result.stderr


@each_build
@pytest.mark.parametrize("case", cases_of("no_alarm.c"))
def test_no_false_alarm(case, flags):
    passes(rebuild("no_alarm.c", *flags), case)
    passes(rebuild("no_alarm.c", *flags), case, env=THREADED)


@pytest.mark.parametrize("options", ["policy=once", "policy=context", "pools=0", "zero=1"])
def test_it_works_beside_other_settings(options):
    for source in ("invalidation.c", "no_alarm.c"):
        for case in cases_of(source):
            passes(rebuild(source, *BUILDS["O2"]), case, options=options)


@pytest.mark.parametrize("options", ["sample=1", "sample=10", "policy=trap"])
@pytest.mark.parametrize("case", cases_of("no_alarm.c"))
def test_no_false_alarm_beside_trapping_objects(case, options):
    passes(rebuild("no_alarm.c", *BUILDS["O2"]), case, options=options)


def misuse(*arguments, options="", env=None):
    return run([rebuild("misuse.c", NULLIFY), *arguments], options, preload=None, env=env)


@pytest.mark.parametrize("case", ["reading", "writing", "calling", "indexing", "passing_to_libc"])
def test_a_use_is_reported_and_ends_the_process(case):
    result = misuse(case)
    assert result.returncode in (-signal.SIGSEGV, -signal.SIGBUS)
    found = re.match(r"cling: use of invalidated pointer (0x[0-9a-f]+)", result.stderr)
    assert found, result.stderr
    assert 0 <= int(found[1], 16) - (figures(result)["address"] | INVALID) < 16
    assert "misuse+0x" in result.stderr


@pytest.mark.parametrize(("case", "verb"), [("freeing", "free"), ("reallocating", "realloc")])
def test_a_free_is_reported(case, verb):
    result = misuse(case)
    pointer = figures(result)["address"] | INVALID
    assert result.returncode == -signal.SIGABRT
    assert result.stderr.startswith(f"cling: {verb} of invalidated pointer {pointer:#x}")


@pytest.mark.parametrize("options", ["", "collect=1"])
@pytest.mark.parametrize("case", ["metadata_after_an_unmapping", "stale_locations_in_metadata"])
def test_a_stale_location_never_reaches_the_librarys_metadata(case, options, tmp_path):
    result = misuse(case, options=f"{options}:audit_path={tmp_path}/audit".lstrip(":"))
    assert result.returncode == 0, result.stderr


def test_a_free_inside_pthread_getattr_np_does_not_wait_for_its_lock():
    result = misuse("freed_under_the_threads_lock", options="pools=0")
    assert result.returncode == 0, result.stderr


@pytest.mark.not_emulated("it has no seccomp")
def test_pointers_on_a_threads_own_stack_cost_no_system_call():
    result = misuse("freed_without_system_calls")
    assert result.returncode == 0, result.stderr


def test_a_trap_report_leaves_out_the_spare_byte():
    assert " in an object of 16 bytes" in misuse("reading", options="policy=trap").stderr


def test_another_wild_pointer_is_not_blamed_on_a_free():
    result = misuse("wild_pointer")
    assert (result.returncode, result.stderr) == (-signal.SIGSEGV, "")


@pytest.mark.parametrize(("places", "tables"), [(1, 0), (4, 0), (100, 1)])
@pytest.mark.parametrize("env", [{}, THREADED], ids=["alone", "threaded"])
def test_statistics_count_stores_and_their_fates(places, tables, env):
    counts = statistics(misuse("counted", places, 10, options="stats=1", env=env).stderr)
    assert counts["nullify_objects"] >= 1
    assert counts["nullify_hash_tables"] == (tables if env else 0)  # alone, all are still waiting
    assert counts["nullify_pointers"] == places * 10
    assert counts["nullify_duplicates"] == places * 9
    assert (counts["nullify_invalidated"], counts["nullify_stale"]) == (places - 1, 1)


def test_repeats_beyond_the_look_back_end_in_a_hash_table():
    counts = statistics(misuse("counted", 5, 1000, options="stats=1", env=THREADED).stderr)
    assert counts["nullify_hash_tables"] == 1
    assert counts["nullify_duplicates"] == 5 * 999


def test_a_program_that_was_not_rebuilt_logs_nothing():
    result = passes(rebuild("misuse.c"), "counted", 4, 10, options="stats=1")
    assert not any(name.startswith("nullify") for name in statistics(result.stderr))


@pytest.mark.parametrize(("case", "options"), [("long_lived", "policy=once"), ("thread_churn", "")])
def test_logs_do_not_pile_up(case, options):
    assert figures(misuse(case, options=options))["peak"] < 10 * MIB
