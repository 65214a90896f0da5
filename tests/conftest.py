"""The --full switch and the `policy` fixture, shared by every test folder."""

import pytest

pytest.register_assert_rewrite("harness")

POLICIES = ("site", "context", "once", "trap")
NEVER_REUSE = ("once", "trap")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked 'full'")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--full"):
        return
    slow = [item for item in items if item.get_closest_marker("full")]
    items[:] = [item for item in items if not item.get_closest_marker("full")]
    config.hook.pytest_deselected(items=slow)


@pytest.fixture(params=POLICIES)
def policy(request):
    """Each policy's name in turn. A test opts out only by a marker, which must give the reason."""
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
