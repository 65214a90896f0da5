"""popen, which the library wraps to keep it from deadlocking with fork."""

from support.cases import SHARED, SITE, Binary, Program

POPEN = Program(__file__, "popen.c")


def test_fork_beside_a_popen_that_allocates(heap):
    assert heap.check(POPEN, "fork_beside_popen", timeout=30)["pauses"] > 1


def test_a_later_preloads_popen_is_still_called():
    refusing = Binary(__file__, "refusing_popen.c", flags=SHARED).path
    assert SITE.check(POPEN, "call_popen") == {"opened": 1}
    assert SITE.check(POPEN, "call_popen", preload=[*SITE.preload, refusing]) == {"opened": 0}
