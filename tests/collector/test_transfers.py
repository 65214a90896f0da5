"""A scan stops other threads in their system calls. Those must end as they would have."""

import platform

import pytest
from support.cases import LINK_CLING, Heap, Program

PROGRAM = Program(__file__, "hidden.c", "transfers.c", flags=LINK_CLING)

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="not on aarch64: a stopped call cannot be finished"
)


def check(*arguments):
    Heap("once").check(PROGRAM, *arguments, options="collect=1")


@pytest.mark.parametrize(
    "channel, call",
    [
        *((channel, call) for channel in ["pipe", "terminal"] for call in ["write", "writev"]),
        *(
            (channel, call)
            for channel in ["unix", "tcp", "timed"]
            for call in ["write", "writev", "send", "sendmsg", "sendfile"]
        ),
        ("datagrams", "sendmmsg"),
    ],
)
def test_all_is_sent(channel, call):
    check("all_is_sent", channel, call)


@pytest.mark.parametrize(
    "channel, call",
    [
        *((channel, call) for channel in ["unix", "tcp", "timed"] for call in ["recv", "recvmsg"]),
        ("datagrams", "recvmmsg"),
    ],
)
def test_all_is_received(channel, call):
    check("all_is_received", channel, call)


@pytest.mark.parametrize(
    "case", [case for case in PROGRAM.cases("transfers.c") if "finished_" in case.values[0]]
)
def test_a_call_is(case):
    check(case)


@pytest.mark.full
def test_a_call_that_has_moved_nothing_skips_nothing():
    check("scans_follow_closely")
