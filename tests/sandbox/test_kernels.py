"""Sandboxes that refuse a call or leave something out. All of these are simulated."""

import signal

import pytest
from clingctl.tool import audit
from sandbox.binaries import SANDBOXED
from support.cases import Heap

TRAP = Heap("trap")


@pytest.mark.parametrize(
    ("case", "children"), [("allocate_in_three_processes", 2), ("run_without_wipe_on_fork", 1)]
)
def test_an_audit_without_wipe_on_fork_loses_only_a_child_made_without_handlers(case, children):
    counts = [process["allocations"] for process in audit(SANDBOXED, case)["processes"]]
    assert sorted(filter(None, counts)) == [300] * children + [1000]


def test_a_trapped_write_is_not_called_a_read_when_the_kernel_does_not_say_which():
    result = TRAP.run(SANDBOXED, "write_to_freed_memory_with_no_error_code")
    assert result.returncode == -signal.SIGSEGV
    assert result.stderr.startswith("cling: access to freed memory at")
    assert "cling:   accessed by thread" in result.stderr


def test_the_heap_grows_where_only_plain_mappings_are_allowed(heap):
    heap.check(SANDBOXED, "grow_and_shrink_with_plain_mappings_only", 0)


@pytest.mark.parametrize("markers", [0, 1])
def test_freed_memory_traps_where_only_plain_mappings_are_allowed(markers):
    case = "grow_and_shrink_with_plain_mappings_only"
    result = TRAP.run(SANDBOXED, case, 1, options=f"guard_markers={markers}")
    assert result.stderr.startswith("cling: write to freed memory at"), result.stderr
