"""Resource limits, system-call filters, locked memory and core dumps."""

import re
import signal
from collections import Counter
from functools import cache
from pathlib import Path
from resource import RLIM_INFINITY, RLIMIT_STACK, getrlimit

import pytest
from dropin.binaries import BUDGET_NOTICE, DROPIN
from harness import LIBRARY, ROOT, need, run, unwinder
from support.cases import GLIBC, MIB, SITE, figures

LIMIT = 96 * MIB
CALL_IN_SOURCE = r"\bSYSTEM_CALL\(\s*(\w+)|(?<!case )(?<!ifdef )(?<![=!]= )\bSYS_(\w+)"
NEVER_REUSE = ("once", "trap")

# What was one-time memory is lost: a context's first objects, or all up to the address budget.
RECOVERED = {"glibc": 0.95, "site": 0.95, "context": 0.8, "once": 0.3, "trap": 0.3}
each_size = pytest.mark.parametrize("size", [4000, 300_000])
each_limit = pytest.mark.parametrize("resource", ["as", "data"])


def table_of_calls():
    """The manual's table, as pairs: when calls are made, and their names."""
    manual = (ROOT / "docs" / "compatibility.md").read_text()
    section = manual.split("\n## System calls\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| ([^|]+) \| (`[^|]+) \|", section, re.MULTILINE)
    return [(when, re.findall(r"`(\w+)`", names)) for when, names in rows]


def published_calls(policy):
    calls = {"start": set(), "running": set()}
    for when, names in table_of_calls():
        if when == "Start-up":
            calls["start"].update(names)
        elif (
            when == "Any time"
            or f"`policy={policy}`" in when
            or "the system's libunwind" in when
            and unwinder()["kind"] == "system"
        ):
            calls["running"].update(names)
    return calls


@cache
def call_numbers():
    macros = run([need("gcc"), "-E", "-dM", "-"], input="#include <asm/unistd.h>", preload=None)
    return dict(re.findall(r"#define __NR_(\w+) (\d+)", macros.stdout))


def trace(heap, tmp_path, *command):
    log = tmp_path / "trace"
    preload = [f"-ELD_PRELOAD={LIBRARY}"] if heap.preload else []
    heap.check(need("strace"), "-qq", "-o", log, *preload, *command, preload=None)
    return re.findall(r"^(\w+)\((.*)", log.read_text(), re.MULTILINE)


def check_exhaustion(heap, *command):
    result = heap.run(*command)
    assert (result.returncode, result.stderr) == (0, BUDGET_NOTICE * (heap.name in NEVER_REUSE))
    first, second = figures(result)["first"], figures(result)["second"]
    assert LIMIT // 2 < first < LIMIT
    assert second > RECOVERED[heap.name] * first


@each_size
@each_limit
def test_a_limit_set_before_start_gives_enomem_and_then_the_same_site_works(heap, resource, size):
    command = [need("prlimit"), f"--{resource}={LIMIT}", DROPIN, "exhaust_twice", size]
    check_exhaustion(heap, *command)


@each_size
@each_limit
def test_a_limit_set_inside_main_gives_enomem_and_then_the_same_site_works(heap, resource, size):
    check_exhaustion(heap, DROPIN, "set_a_limit_then_exhaust_twice", size, resource, LIMIT)


@pytest.mark.needs_reuse("the limit leaves no room for fresh addresses")
def test_a_freed_buffer_of_most_of_the_limit_can_be_had_again(heap):
    size = 400 * MIB if heap.name == "context" else 600 * MIB  # a context's first is one-time
    heap.check(DROPIN, "reuse_a_buffer_of_most_of_the_limit", size)


def test_an_alignment_that_glibc_refuses_is_refused_and_spends_no_budget(cling):
    case = "ask_for_an_alignment_beyond_all_memory"
    assert cling.check(DROPIN, case) == GLIBC.check(DROPIN, case)


def test_samples_leave_room_under_a_limit_that_is_set_late():
    SITE.check(DROPIN, "set_a_limit_then_churn", LIMIT, options="sample=1")


def test_the_heap_grows_round_the_programs_own_mappings(cling):
    cling.check(DROPIN, "map_pages_in_the_heaps_way")


def test_it_runs_with_the_address_layout_that_an_unlimited_stack_brings(heap):
    if getrlimit(RLIMIT_STACK)[1] != RLIM_INFINITY:
        pytest.skip("the stack has a hard limit")
    heap.check(need("prlimit"), "--stack=unlimited", DROPIN, "work_on_one_thread")


@pytest.mark.without_collector("it makes further calls")
def test_the_published_system_calls_suffice_under_a_seccomp_filter(cling):
    the_programs_own = {"write", "exit_group", "futex"}
    allowed = published_calls(cling.name)["running"] | the_programs_own
    numbers = ",".join(call_numbers()[name] for name in allowed)
    result = cling.run(DROPIN, "work_under_a_seccomp_filter", numbers)
    forbidden = str(figures(result).get("forbidden_call"))
    assert [name for name, number in call_numbers().items() if number == forbidden] == []
    cling.check(DROPIN, "work_under_a_seccomp_filter", numbers)


def test_every_system_call_in_the_source_is_published():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
    made = {call or number for call, number in re.findall(CALL_IN_SOURCE, source)}
    assert "mmap" in made and made <= {name for _, names in table_of_calls() for name in names}


@pytest.mark.full
def test_systemds_usual_filter_allows_every_published_call():
    def allowed(group):
        listing = run([need("systemd-analyze"), "syscall-filter", group], preload=None).stdout
        names = re.findall(r"^ +([@\w-]+)$", listing, re.MULTILINE)
        return {call for name in names for call in (allowed(name) if name[0] == "@" else [name])}

    published = {name for _, names in table_of_calls() for name in names}
    assert published - allowed("@system-service") == {"mincore", "ptrace"}


def test_the_seccomp_filter_stops_a_call_that_is_not_listed():
    numbers = ",".join(call_numbers()[name] for name in ("write", "exit_group", "futex"))
    assert "forbidden_call" in figures(SITE.run(DROPIN, "work_under_a_seccomp_filter", numbers))


@pytest.mark.without_collector("it makes further calls")
def test_start_up_makes_only_published_calls_and_opens_no_file(cling, tmp_path):
    baseline = trace(GLIBC, tmp_path, DROPIN, "do_nothing")
    calls = trace(cling, tmp_path, DROPIN, "work_on_one_thread")
    published = published_calls(cling.name)
    more = Counter(name for name, _ in calls) - Counter(name for name, _ in baseline)
    the_loaders = {
        "openat",
        "read",
        "pread64",
        "newfstatat",
        "fstat",
        "close",
        "mprotect",
        "getcwd",
    }
    assert set(more) - the_loaders <= published["start"] | published["running"]
    opened = [re.search('"(.*?)"', rest)[1] for name, rest in calls if name.startswith("open")]
    assert [path for path in opened if ".so" not in path] == []


@pytest.mark.needs_reuse("fresh addresses have to be mapped, and old ones purged")
def test_a_buffer_allocated_and_freed_in_a_loop_costs_no_system_calls(heap, tmp_path):
    few, many = (len(trace(heap, tmp_path, DROPIN, "reuse_one_buffer", n)) for n in (100, 10_000))
    assert many <= few + 10


def test_mlockall_brings_no_huge_charge_and_calloc_is_still_zero(heap):
    result = heap.check(DROPIN, "lock_all_memory")
    assert result["charge"] < 24 * MIB
    if heap.name not in NEVER_REUSE:
        assert result["peak"] < 48 * MIB


@pytest.mark.parametrize("freed_mib", [0, 200])
def test_a_core_dump_is_about_the_size_of_the_resident_memory(heap, tmp_path, freed_mib):
    if re.search("[|/@]", Path("/proc/sys/kernel/core_pattern").read_text()):
        pytest.skip("kernel.core_pattern does not put core files in the working directory")
    result = heap.run(DROPIN, "dump_core", freed_mib, cwd=tmp_path)
    if "hard limit" in result.stderr:
        pytest.skip(result.stderr)
    assert result.returncode == -signal.SIGABRT
    (core,) = tmp_path.iterdir()
    status = core.stat()
    core.unlink()
    resident = figures(result)["resident"]
    # Purged memory is a hole in the file: it adds to the length but takes no disk.
    assert 8 * MIB < status.st_blocks * 512 < resident + 8 * MIB
    assert status.st_size < resident + (24 + 1.25 * freed_mib) * MIB
