"""The fast paths take no more instructions than bench/fast-paths.json records."""

import pytest
from clingbench import fast_paths
from harness import BUILD, ROOT, need, run


def test_the_fast_paths_have_not_grown():
    need("valgrind")
    toolchain = fast_paths.toolchain(BUILD)
    if toolchain not in fast_paths.load_record(fast_paths.RECORD):
        pytest.skip(f"no counts are recorded for {toolchain}")
    result = run([ROOT / "bench/fast-paths", "--build", BUILD], preload=None)
    assert result.returncode == 0, result.stdout + result.stderr


def test_one_more_instruction_is_growth_and_one_fewer_is_not():
    assert fast_paths.grown({"malloc": 21, "free": 19}, {"malloc": 20, "free": 20}) == ["malloc"]


def test_only_the_librarys_own_instructions_are_counted_and_only_once():
    dump = (
        "ob=/main\n3 100\ncalls=1 0\n3 12\nob=/lib\n7 5\ncalls=1 0\n7 7\nfn=inner\n9 7\ntotals: 112"
    )
    assert fast_paths.instructions_outside("/main", dump) == 12
