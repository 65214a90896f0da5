"""The --full switch and the fixtures that choose a heap, shared by every test folder."""

import pytest

pytest.register_assert_rewrite("harness", "support.cases", "software.trial", "software.servers")

import harness  # noqa: E402
from support.cases import Heap  # noqa: E402

collect_ignore = [] if harness.MACHINE == "aarch64" else ["aarch64"]

POLICIES = ("site", "context", "once", "trap")
NEVER_REUSE = ("once", "trap")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked 'full'")
    parser.addoption("--collect", action="store_true", help="add collect=1 to every run")


def pytest_configure(config):
    harness.EXTRA_OPTIONS[:] = ["collect=1"] * config.getoption("--collect")


def pytest_runtest_setup(item):
    if harness.EMULATED and (mark := item.get_closest_marker("not_emulated")):
        pytest.skip(f"not under the emulator: {mark.args[0]}")
    if item.config.getoption("--collect") and (
        mark := item.get_closest_marker("without_collector")
    ):
        pytest.skip(f"not with collect=1: {mark.args[0]}")


def _is_slow(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    name = parameters.get("policy", parameters.get("heap"))
    slow_here = any(name in mark.args for mark in item.iter_markers("full_under"))
    return slow_here or item.get_closest_marker("full") is not None


def pytest_collection_modifyitems(config, items):
    if config.getoption("--full"):
        return
    slow = [item for item in items if _is_slow(item)]
    items[:] = [item for item in items if not _is_slow(item)]
    config.hook.pytest_deselected(items=slow)


def _unless_excepted(request):
    """A test opts out of a policy only by a marker, which must give the reason."""
    name = request.param
    for mark in request.node.iter_markers("needs_reuse"):
        reason = mark.args[0] if mark.args else mark.kwargs["reason"]
        if name in NEVER_REUSE:
            pytest.skip(f"policy={name} never reuses an address: {reason}")
    for mark in request.node.iter_markers("except_policy"):
        reason = mark.kwargs["reason"]
        if name in mark.args:
            pytest.skip(f"not under policy={name}: {reason}")
    return name


@pytest.fixture(params=POLICIES)
def policy(request):
    """Each policy's name in turn."""
    return _unless_excepted(request)


@pytest.fixture
def cling(policy):
    """The library as a Heap, under each policy in turn."""
    return Heap(policy)


@pytest.fixture(params=("glibc", *POLICIES))
def heap(request):
    """Like `cling`, but glibc goes first, to show that the test expects what is right."""
    return Heap(_unless_excepted(request))
