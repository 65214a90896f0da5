"""The benchmark's everyday patterns cost about the pages and faults that they cost on glibc."""

import re
from functools import cache

import pytest
from clingbench.suites import patterns
from clingbench.workspace import Workspace
from harness import BUILD, need
from support.cases import GLIBC, MIB, SITE

# A pool needs about 1.5 KiB, and an idle thread keeps its tables.
MORE_MEMORY = {"busy_sites": 4 * MIB, "idle_threads": 2 * MIB}
# Addresses stay with their size class, so pages are purged in one and faulted in in the next.
MORE_FAULTS = {"drifting_sizes": 8}
SLOW = ("phases", "aligned_buffers", "breathing_buffer", "random_buffers", "sawtooth")


@cache
def figures(heap, name, scale):
    need("gcc")
    command = patterns.pattern(name, Workspace(BUILD), scale)
    result = heap.run(*command.argv)
    assert result.returncode == 0, result.stderr
    found = re.findall(r"^metric (\w+) (\d+)$", result.stderr, re.MULTILINE)
    return {"output": result.stdout} | {key: int(value) for key, value in found}


def sized(name):
    return 0.3 if name in SLOW else 1


@pytest.mark.parametrize("name", patterns.NAMES)
def test_it_stays_near_glibc_and_grows_no_faster_than_the_work(name):
    base, ours = (figures(heap, name, sized(name)) for heap in (GLIBC, SITE))
    assert ours["output"] == base["output"]
    assert ours["peak"] < 1.5 * base["peak"] + 4 * MIB + MORE_MEMORY.get(name, 0)
    assert ours["faults"] < MORE_FAULTS.get(name, 2) * base["faults"] + 4000
    tenth = figures(SITE, name, 0.1)
    assert ours["peak"] < 11 * tenth["peak"]
    assert ours["faults"] < 11 * tenth["faults"]


@pytest.mark.parametrize(
    "name",
    ["sparse_tables", "read_buffers", "thread_per_request", "idle_threads", "plugin_reloads"]
    + ["recursive_parser", "temporaries", "scratch_buffers", "buffers_on_threads"],
)
def test_ten_times_the_work_takes_no_more_memory(name):
    assert figures(SITE, name, 1)["peak"] < figures(SITE, name, 0.1)["peak"] + 3 * MIB


@pytest.mark.parametrize(
    "name", ["read_buffers", "thread_per_request", "temporaries", "scratch_buffers"]
)
def test_ten_times_the_work_takes_hardly_more_faults(name):
    assert figures(SITE, name, 1)["faults"] < figures(SITE, name, 0.1)["faults"] + 3000


def test_an_untouched_reservation_keeps_no_freed_memory_resident():
    assert figures(SITE, "idle_reservation", 1)["shrunk"] < 48 * MIB


def test_purged_runs_give_up_their_descriptors_and_page_tables():
    assert figures(SITE, "phases", sized("phases"))["left"] < 5 * MIB


def test_a_lock_ends_with_its_object():
    assert figures(SITE, "locked_buffers", 1)["locked"] == 0
